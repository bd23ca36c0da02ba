/* Arrays of floats whose width only the run tells. */
#ifndef KINASE_LIBRARY_MPI_BUFFERS_H
#define KINASE_LIBRARY_MPI_BUFFERS_H

#include "World.h"

typedef struct MpiCall Call;
typedef struct MpiBuffer Buffer;

/* `Data` is null for the shadow of a constant. */
typedef struct {
  char *Data;
  size_t Count;
  Handle Type;
  int Width;
  /* Whether other threads may add to them at the same time. */
  bool IsShared;
} Floats;

static struct KinaseArena *arenaOfRequest(const Call *C) {
  struct KinaseArena *Own = C->Arena;
  return Own && Own->Crew ? Own->Crew->Leader : Own;
}

/* In reverse mode: whether the call is made in a parallel region. */
static bool isInTeam(const Call *C) { return arenaOfRequest(C) != C->Arena; }

/* The bytes of the buffer's floats, or 0 if it carries no derivative. All ranks agree on that, as
 * it depends on the datatype alone. */
static int widthOf(const Call *C, const Buffer *B) {
#define MATCH(Name, InMpich)                                                                       \
  if ((Handle)B->Type == HANDLE(Name, InMpich))                                                    \
    return KINASE_MPI_WIDTH(InMpich);
#define OR_IS(Name, InMpich) || (Handle)B->Type == HANDLE(Name, InMpich)
  KINASE_MPI_FLOATS(MATCH)
  kinase_fail_if(B->HasIntegers && B->Shadow && B->Count > 0, C->Unsupported);
  if (B->Count <= 0 KINASE_MPI_INTEGERS(OR_IS))
    return 0;
  // A derived datatype may meet plain floats on another rank, which would wait for a derivative.
  int Integers, Addresses, Parts, Combiner;
  MPI_Type_get_envelope((Handle)B->Type, &Integers, &Addresses, &Parts, &Combiner);
  kinase_fail_if(B->Shadow || Parts, C->Unsupported);
  return 0;
}

static Floats shadowOf(const Call *C, const Buffer *B) {
  return (Floats){B->Shadow, B->Count > 0 ? B->Count : 0, (Handle)B->Type, widthOf(C, B),
                  isInTeam(C)};
}

static Floats zerosLike(Floats X) {
  X.Data = allocateZeros(X.Count * X.Width);
  return X;
}

/* Moves the adjoints out of a shadow, into zeros. */
static void take(Floats Shadow, void *Into) {
  if (!Shadow.Data)
    return;
  if (!Shadow.IsShared) {
    memcpy(Into, Shadow.Data, Shadow.Count * Shadow.Width);
    memset(Shadow.Data, 0, Shadow.Count * Shadow.Width);
    return;
  }
  for (size_t I = 0; I < Shadow.Count; I++)
    if (Shadow.Width == sizeof(uint64_t))
      ((uint64_t *)Into)[I] = __atomic_exchange_n((uint64_t *)Shadow.Data + I, 0, __ATOMIC_RELAXED);
    else
      ((uint32_t *)Into)[I] = __atomic_exchange_n((uint32_t *)Shadow.Data + I, 0, __ATOMIC_RELAXED);
}

#define ADD(Float)                                                                                 \
  (To.IsShared                                                                                     \
       ? __atomic_fetch_add((Float *)To.Data + I, ((const Float *)From)[I], __ATOMIC_RELAXED)      \
       : (((Float *)To.Data)[I] += ((const Float *)From)[I]))

/* Adds the floats that are `Chosen`, or all if that is null. */
static void add(const void *From, const bool *Chosen, Floats To) {
  for (size_t I = 0; To.Data && I < To.Count; I++)
    if (!Chosen || Chosen[I])
      To.Width == sizeof(double) ? (void)ADD(double) : (void)ADD(float);
}

static void *record(const Call *C, size_t Bytes) {
  return memset(kinase_arena_allocate(C->Arena, Bytes, sizeof(void *)), 0, Bytes);
}

static int rankIn(Handle Comm) {
  int Rank = 0;
  MPI_Comm_rank(Comm, &Rank);
  return Rank;
}

static void refuseIntercommunicator(const Call *C) {
  int IsInter = 0;
  MPI_Comm_test_inter((Handle)C->Comm, &IsInter);
  kinase_fail_if(IsInter, C->Unsupported);
}

#endif
