/* What one request has to remember of all its calls to MPI. */
#ifndef KINASE_LIBRARY_MPI_CONVERSATION_H
#define KINASE_LIBRARY_MPI_CONVERSATION_H

#include "Channels.h"

struct Receipt;

/* An adjoint on its way. */
typedef struct Parcel {
  struct Parcel *Next;
  Handle Request;
  double Data[];
} Parcel;

typedef struct Namesake {
  struct Namesake *Next;
  Handle Comm;
  uint64_t Name;
} Namesake;

typedef struct KinaseConversation {
  /* The calls that have a reverse, and how many of those have been reversed. */
  uint64_t Calls, Reversed;
  Namesake *Comms;
  /* The last receive that was started, and those that have not been completed. */
  struct Receipt *Latest, *Pending;
  const char *Unmatched;
  /* A queue. */
  Parcel *Oldest, *Newest;
} Conversation;

static Conversation *conversationOf(const Call *C) {
  struct KinaseArena *Arena = C->Arena;
  if (!Arena->Conversation)
    Arena->Conversation = record(C, sizeof(Conversation));
  return Arena->Conversation;
}

/* The name of the call's communicator. Adjoints would be mixed up if another had it too. */
static uint64_t introduce(Conversation *Own, const Call *C) {
  for (Namesake *Known = Own->Comms; Known; Known = Known->Next)
    if (Known->Comm == (Handle)C->Comm)
      return Known->Name;
  uint64_t Name = nameOf(C);
  for (Namesake *Known = Own->Comms; Known; Known = Known->Next)
    kinase_fail_if(Known->Name == Name, C->Unsupported);
  Namesake *New = record(C, sizeof *New);
  *New = (Namesake){Own->Comms, (Handle)C->Comm, Name};
  Own->Comms = New;
  return Name;
}

static void post(Conversation *Own, Parcel *P, Floats Shape, Channel To) {
  MPI_Isend(P->Data, (int)Shape.Count, Shape.Type, To.Peer, To.Tag, ADJOINTS.Comm, &P->Request);
  *(Own->Oldest ? &Own->Newest->Next : &Own->Oldest) = P;
  Own->Newest = P;
}

static void beginReverse(const Conversation *Own) {
  kinase_fail_if(Own->Pending != NULL, Own->Unmatched);
}

/* Frees the parcels that have gone. After the last call it waits for them all. */
static void endReverse(Conversation *Own) {
  Own->Reversed = (Own->Reversed + 1) % Own->Calls;
  for (Parcel *P; (P = Own->Oldest); free(P)) {
    int HasGone = 1;
    Own->Reversed ? MPI_Test(&P->Request, &HasGone, IGNORED) : MPI_Wait(&P->Request, IGNORED);
    if (!HasGone)
      return;
    Own->Oldest = P->Next;
  }
}

#endif
