/* The communicators of a request.
 *
 * The reverse of a collective needs its communicator even if the program frees it, but a library
 * has only some thousands. So one that is kept beyond its end also stands in for all later ones
 * that have the same ranks. Those are freed when the program says so. */
#ifndef KINASE_LIBRARY_MPI_CIRCLES_H
#define KINASE_LIBRARY_MPI_CIRCLES_H

#include "Conversation.h"

typedef struct Circle {
  struct Circle *Next;
  Handle Comm;
  /* That whose communicator reverses its collectives. Null until there is one. */
  struct Circle *StandIn;
  /* The last of the collectives that it reverses. */
  struct Collective *Latest;
  bool IsFreed, IsNamed;
  uint64_t Name;
  int PendingReceives;
} Circle;

static Circle *circleOf(Conversation *Own, const Call *C) {
  Circle **Place = LINK_TO(Own->Circles, Comm, (Handle)C->Comm);
  if (!*Place) {
    *Place = record(C, sizeof(Circle));
    (*Place)->Comm = (Handle)C->Comm;
  }
  return *Place;
}

/* Adjoints would be mixed up if two communicators had the same name at the same time. */
static Circle *namedCircleOf(Conversation *Own, const Call *C) {
  Circle *In = circleOf(Own, C);
  if (In->IsNamed)
    return In;
  In->Name = nameOf(C);
  for (const Circle *Other = Own->Circles; Other; Other = Other->Next)
    kinase_fail_if(Other->IsNamed && !Other->IsFreed && Other->Name == In->Name, C->Unsupported);
  In->IsNamed = true;
  return In;
}

static bool canStandIn(const Circle *Old, const Circle *New) {
  int Likeness = Undefined;
  if (Old->IsFreed && Old->StandIn == Old)
    MPI_Comm_compare(Old->Comm, New->Comm, &Likeness);
  return Likeness == Congruent;
}

/* Threads may run their collectives at the same time, so they get no stand-in. */
static Circle *circleForReverse(Conversation *Own, const Call *C) {
  Circle *In = circleOf(Own, C);
  if (isInTeam(C))
    In->StandIn = In;
  for (Circle *Old = Own->Circles; !In->StandIn; Old = Old->Next)
    if (Old == In || canStandIn(Old, In))
      In->StandIn = Old;
  return In->StandIn;
}

typedef int Freer(Handle *);

static void freeCircle(void *Kept, uint64_t Routine, uint64_t Unused) {
  ((Freer *)Routine)(&((Circle *)Kept)->Comm); // NOLINT(performance-no-int-to-ptr)
}

int kinase_mpi_free_forward(Call *C) {
  Handle *Given = C->Handles;
  Conversation *Own = enter(C);
  Circle **Place = LINK_TO(Own->Circles, Comm, *Given), *In = *Place;
  bool IsKept = In && (In->StandIn == In || In->PendingReceives);
  if (IsKept) {
    In->IsFreed = true;
    *Given = NO_COMM;
    kinase_arena_defer(C->Arena, freeCircle, In, (uintptr_t)C->Routine, 0);
  } else if (In) {
    *Place = In->Next;
  }
  leave(Own);
  return IsKept ? 0 : ((Freer *)C->Routine)(Given);
}

#endif
