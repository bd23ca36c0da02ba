/* Arrays of floats whose width only the run tells. */
#ifndef KINASE_LIBRARY_MPI_BUFFERS_H
#define KINASE_LIBRARY_MPI_BUFFERS_H

#include "Abi.h"

typedef struct MpiCall Call;
typedef struct MpiBuffer Buffer;

/* `Data` is null for the shadow of a constant. */
typedef struct {
  char *Data;
  size_t Count;
  Handle Type;
  int Width;
} Floats;

/* The bytes of the buffer's floats, or 0 if it carries no derivative. All ranks agree on that, as
 * it depends on the datatype alone. */
static int widthOf(const Call *C, const Buffer *B) {
#define MATCH(Name, InMpich, Width)                                                                \
  if ((Handle)B->Type == HANDLE(Name, InMpich))                                                    \
    return Width;
  KINASE_MPI_DATATYPES(MATCH)
  if (B->Count <= 0)
    return 0;
  // A derived datatype may meet plain floats on another rank, which would wait for a derivative.
  int Integers, Addresses, Parts, Combiner;
  MPI_Type_get_envelope((Handle)B->Type, &Integers, &Addresses, &Parts, &Combiner);
  kinase_fail_if(B->Shadow || Parts, C->Unsupported);
  return 0;
}

static Floats shadowOf(const Call *C, const Buffer *B) {
  return (Floats){B->Shadow, B->Count > 0 ? B->Count : 0, (Handle)B->Type, widthOf(C, B)};
}

static void *allocateZeros(size_t Bytes) {
  void *Block = calloc(Bytes ? Bytes : 1, 1);
  kinase_fail_if(!Block, "kinase: out of memory for the derivative of a message\n");
  return Block;
}

static Floats zerosLike(Floats X) {
  X.Data = allocateZeros(X.Count * X.Width);
  return X;
}

/* Moves the adjoints out of a shadow, into zeros. */
static void take(Floats Shadow, void *Into) {
  if (!Shadow.Data)
    return;
  memcpy(Into, Shadow.Data, Shadow.Count * Shadow.Width);
  memset(Shadow.Data, 0, Shadow.Count * Shadow.Width);
}

/* Adds the floats that are `Chosen`, or all if that is null. */
static void add(const void *From, const bool *Chosen, Floats To) {
  for (size_t I = 0; To.Data && I < To.Count; I++) {
    if (Chosen && !Chosen[I])
      continue;
    if (To.Width == sizeof(double))
      ((double *)To.Data)[I] += ((const double *)From)[I];
    else
      ((float *)To.Data)[I] += ((const float *)From)[I];
  }
}

static void *record(const Call *C, size_t Bytes) {
  return memset(kinase_arena_allocate(C->Arena, Bytes, sizeof(void *)), 0, Bytes);
}

static int rankIn(Handle Comm) {
  int Rank = 0;
  MPI_Comm_rank(Comm, &Rank);
  return Rank;
}

static int sizeOf(Handle Comm) {
  int Size = 0;
  MPI_Comm_size(Comm, &Size);
  return Size;
}

static void refuseIntercommunicator(const Call *C) {
  int IsInter = 0;
  MPI_Comm_test_inter((Handle)C->Comm, &IsInter);
  kinase_fail_if(IsInter, C->Unsupported);
}

#endif
