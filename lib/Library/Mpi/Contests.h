/* Finds the ranks whose inputs a minimum or maximum has picked, and their tangents. */
#ifndef KINASE_LIBRARY_MPI_CONTESTS_H
#define KINASE_LIBRARY_MPI_CONTESTS_H

#include "Kinds.h"

/* The lowest value wins, then the lowest index, and then the lowest rank. */
typedef struct {
  double Value;
  int Index, Rank;
  double Tangent;
} Rival;

static bool beats(const Rival *A, const Rival *B) {
  if (A->Value < B->Value || B->Value < A->Value)
    return A->Value < B->Value;
  return A->Index != B->Index ? A->Index < B->Index : A->Rank < B->Rank;
}

static void keepBest(void *Challengers, void *Holders, int *Count, Handle *Type) {
  for (int I = 0; I < *Count; I++)
    if (beats((Rival *)Challengers + I, (Rival *)Holders + I))
      ((Rival *)Holders)[I] = ((Rival *)Challengers)[I];
}

/* Fills in this rank's inputs, of which there are `Count`. */
static void enterRivals(const Call *C, const Layout *Each, Rival *Rivals, size_t Count) {
  const char *Own = C->Sent.Data == IN_PLACE ? C->Received.Data : C->Sent.Data;
  double Sign = (Handle)C->Op == MIN || (Handle)C->Op == MINLOC ? 1 : -1;
  int Rank = rankIn((Handle)C->Comm);
  for (size_t I = 0; I < Count; I++, Own += Each->Extent) {
    int Index = Each->Bytes > Each->FloatBytes ? *(const int *)(Own + Each->FloatBytes) : 0;
    Rivals[I] = (Rival){Sign * floatAt(Own, Each->Traits & HasDoubles, 0), Index, Rank, 0};
  }
}

/* Replaces the rivals with the best of them, on all ranks. */
static void holdContest(Rival *Rivals, size_t Count, Handle Comm, Handle *Started) {
  Handle Type, Op;
  MPI_Type_contiguous(sizeof(Rival), BYTE, &Type);
  MPI_Type_commit(&Type);
  MPI_Op_create(keepBest, /*Commutes=*/true, &Op);
  Buffer All = {.Data = Rivals, .Count = countOf((Flat){.Count = Count}), .Type = (intptr_t)Type};
  perform(Allreduce, &(Buffer){.Data = IN_PLACE}, &All, Op, 0, Comm, Started);
  MPI_Op_free(&Op);
  MPI_Type_free(&Type);
}

#endif
