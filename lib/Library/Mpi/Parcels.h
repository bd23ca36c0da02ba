/* Messages that are sent from memory of their own, and that nobody waits for. */
#ifndef KINASE_LIBRARY_MPI_PARCELS_H
#define KINASE_LIBRARY_MPI_PARCELS_H

#include "Buffers.h"

typedef struct Parcel {
  struct Parcel *Next;
  Handle Request;
  double Data[];
} Parcel;

/* A queue of those that are on their way. */
typedef struct {
  Parcel *Oldest, *Newest;
} Outbox;

static Parcel *createParcel(size_t Bytes) { return allocateZeros(sizeof(Parcel) + Bytes); }

static void enqueue(Outbox *Box, Parcel *P) {
  *(Box->Oldest ? &Box->Newest->Next : &Box->Oldest) = P;
  Box->Newest = P;
}

/* Frees the parcels that have gone. */
static void tidy(Outbox *Box, bool WaitsForAll) {
  for (Parcel *P; (P = Box->Oldest); free(P)) {
    int HasGone = 1;
    WaitsForAll ? MPI_Wait(&P->Request, IGNORED) : MPI_Test(&P->Request, &HasGone, IGNORED);
    if (!HasGone)
      return;
    Box->Oldest = P->Next;
  }
}

#endif
