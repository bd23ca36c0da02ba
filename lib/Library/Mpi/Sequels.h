/* In forward mode: what is left to do when a request of the program is complete. */
#ifndef KINASE_LIBRARY_MPI_SEQUELS_H
#define KINASE_LIBRARY_MPI_SEQUELS_H

#include "World.h"

typedef void Finisher(void *State, const Status *Outcome);

typedef struct Sequel {
  struct Sequel *Next;
  /* A library may give one handle to all requests that are complete at once. */
  Handle Key;
  Finisher *Finish;
  /* The session that has to see it finished, if any, and the message if it does not. */
  uint64_t Session;
  const char *Unmatched;
  max_align_t State[];
} Sequel;

static struct {
  int Lock;
  Sequel *All;
} Sequels;

/* It has a copy of the state. */
static Sequel *createSequel(Handle Key, Finisher *Finish, const void *State, size_t Bytes) {
  Sequel *New = allocateZeros(sizeof *New + Bytes);
  New->Key = Key;
  New->Finish = Finish;
  memcpy(New->State, State, Bytes);
  return New;
}

static void addSequels(Sequel *List) {
  lock(&Sequels.Lock);
  MOVE_IF(true, List, Sequels.All);
  unlock(&Sequels.Lock);
}

/* This comes before a wait, after which another thread may get the same handle. */
static Sequel *takeSequels(Handle Key) {
  Sequel *Taken = NULL;
  lock(&Sequels.Lock);
  MOVE_IF(Entry->Key == Key, Sequels.All, Taken);
  unlock(&Sequels.Lock);
  return Taken;
}

/* Without a status they are only dropped. */
static void finishSequels(Sequel *List, const Status *Outcome) {
  for (Sequel *Next; List; List = Next) {
    Next = List->Next;
    if (Outcome)
      List->Finish(List->State, Outcome);
    free(List);
  }
}

static void expectNoSequelsOf(uint64_t Session) {
  lock(&Sequels.Lock);
  for (const Sequel *S = Sequels.All; S; S = S->Next)
    kinase_fail_if(S->Session == Session, S->Unmatched);
  unlock(&Sequels.Lock);
}

#endif
