/* Finds the shadow of a buffer that was named before the request for a derivative.
 *
 * Such a request is a *session*. It starts by offering its pointer arguments and the globals that
 * it uses, with their shadows. A search goes from those through the pointers that the function may
 * load, which their shapes list, and through those that were loaded on the buffer's trail.
 *
 * A pointer has no length, so it counts only if it is known to lead into the same object as the
 * buffer: the buffer lies within its type, or it lies on the trail. The nearest such pointer wins.
 * If the function may also use the buffer through one without a shadow, that wins a tie. */
#ifndef KINASE_LIBRARY_MPI_SESSIONS_H
#define KINASE_LIBRARY_MPI_SESSIONS_H

#include "Requests.h"
#include "Sequels.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct MpiShape Shape;

typedef struct {
  /* The shadow of a constant is null. */
  char *Data, *Shadow;
  const Shape *Is;
} Pointer;

typedef struct {
  Pointer *All;
  size_t Count;
} Pointers;

/* Each thread has one, which it uses again. */
typedef struct Session {
  struct Session *Next;
  pthread_t Owner;
  /* Zero while it is closed. */
  uint64_t Serial;
  const int64_t *Shapes;
  /* Whether the function stores active floats in memory without a shadow. */
  bool WritesConstants;
  Pointers Offered;
} Session;

/* One for all modules, so its name has a version. */
__attribute__((weak)) struct {
  int Lock;
  uint64_t Opened;
  Session *All;
} KinaseMpiSessions1;
#define SESSIONS KinaseMpiSessions1

static void addPointer(Pointers *To, Pointer P) {
  To->All = withRoom(To->All, To->Count, sizeof P);
  To->All[To->Count++] = P;
}

static Session *ownSession(void) {
  lock(&SESSIONS.Lock);
  Session **Place = &SESSIONS.All;
  while (*Place && !pthread_equal((*Place)->Owner, pthread_self()))
    Place = &(*Place)->Next;
  if (!*Place) {
    *Place = allocateZeros(sizeof(Session));
    (*Place)->Owner = pthread_self();
  }
  Session *Own = *Place;
  unlock(&SESSIONS.Lock);
  return Own;
}

/* A thread that works for another's request has none open. Null if it is unclear whose it is. */
static const Session *currentSession(void) {
  const Session *Own = NULL, *Other = NULL;
  int Others = 0;
  lock(&SESSIONS.Lock);
  for (const Session *S = SESSIONS.All; S; S = S->Next)
    if (S->Serial && pthread_equal(S->Owner, pthread_self()))
      Own = S;
    else if (S->Serial && !Others++)
      Other = S;
  unlock(&SESSIONS.Lock);
  return Own ? Own : Others == 1 ? Other : NULL;
}

void kinase_mpi_open(const int64_t *Shapes, int WritesConstants) {
  Session *Own = ownSession();
  lock(&SESSIONS.Lock);
  Own->Serial = ++SESSIONS.Opened;
  unlock(&SESSIONS.Lock);
  Own->Shapes = Shapes;
  Own->WritesConstants = WritesConstants;
  Own->Offered.Count = 0;
}

void kinase_mpi_offer(void *Data, int64_t Index, void *Shadow) {
  Session *Own = ownSession();
  if (Data)
    addPointer(&Own->Offered, (Pointer){Data, Shadow, (const Shape *)&Own->Shapes[Index]});
}

void kinase_mpi_offer_constant(void *Data, int64_t Index) { kinase_mpi_offer(Data, Index, NULL); }

/* Nothing outside the request would wait for a stand-in, or finish a tangent. */
void kinase_mpi_close(void) {
  Session *Own = ownSession();
  lock(&REQUESTS.Lock);
  for (int I = 0; I < RequestBuckets; I++)
    for (const Request *R = REQUESTS.Buckets[I]; R; R = R->Next)
      kinase_fail_if(R->StartedIn == Own->Serial, R->Unmatched);
  unlock(&REQUESTS.Lock);
  expectNoSequelsOf(Own->Serial);
  lock(&SESSIONS.Lock);
  Own->Serial = 0;
  unlock(&SESSIONS.Lock);
}

/* Adds a pointer to a step of the trail. The first is the one at which the step ends. */
void kinase_mpi_trail(const Handle *Made, int Index, char *Passed) {
  Request *R = recall(*Made);
  if (!R)
    return;
  Step *S = &R->Trail[Index];
  if (!S->Place)
    *S = (Step){Passed, Passed, Passed};
  S->Low = Passed < S->Low ? Passed : S->Low;
  S->High = Passed > S->High ? Passed : S->High;
}

/* The search. */

typedef struct {
  const Request *For;
  Pointers Reached;
  /* With no data if there is none yet. */
  Pointer Nearest;
} Search;

static bool isOn(Step S, const char *Data) { return S.Place && S.Low <= Data && Data <= S.High; }

static bool leadsTo(Pointer P, const Step *Trail, int Index) {
  const char *Place = Trail[Index].Place;
  if (P.Data <= Place && Place < P.Data + P.Is->Extent)
    return true;
  // A pointer to one member of a struct may have a shadow for that member alone.
  if (Index == WithinObject && !(P.Is->Traits & IsRecord))
    return isOn(Trail[WithinArray], P.Data);
  return isOn(Trail[Index], P.Data) && (Index == WithinObject || !(P.Is->Traits & HoldsOnlyFloats));
}

/* A pointer past the buffer's start comes after all before it. */
static uintptr_t distanceOf(Pointer P, const char *Buffer) {
  return P.Data <= Buffer ? (uintptr_t)(Buffer - P.Data) : UINTPTR_MAX / 2 + (P.Data - Buffer);
}

static void consider(Search *S, Pointer P) {
  bool IsUsed = P.Shadow || (P.Is->Traits & HoldsFloats);
  if (!IsUsed || !leadsTo(P, S->For->Trail, WithinObject))
    return;
  const char *Buffer = S->For->Buffer.Data;
  uintptr_t New = distanceOf(P, Buffer), Old = distanceOf(S->Nearest, Buffer);
  if (!S->Nearest.Data || New < Old || (New == Old && !P.Shadow))
    S->Nearest = P;
}

/* The function may load a pointer only on a path that is not taken, where it is not valid. */
static bool isMapped(const char *Place) {
  uintptr_t Page = sysconf(_SC_PAGESIZE);
  return (uintptr_t)Place % sizeof(void *) == 0 &&
         !msync((void *)((uintptr_t)Place / Page * Page), Page, MS_ASYNC);
}

static Pointer loadPointer(Pointer From, ptrdiff_t Offset, const Shape *Is) {
  if (!isMapped(From.Data + Offset))
    return (Pointer){0};
  Pointer P = {*(char **)(From.Data + Offset), NULL, Is};
  if (From.Shadow && isMapped(From.Shadow + Offset) && *(char **)(From.Shadow + Offset) != P.Data)
    P.Shadow = *(char **)(From.Shadow + Offset);
  return P;
}

static void followTrail(Search *S, Pointer From, int Index) {
  static const Shape OnTrail = {0, IsRecord, 0};
  const Step *Trail = S->For->Trail;
  for (; Index >= FirstLoad; Index--) {
    if (!Trail[Index].Place || !leadsTo(From, Trail, Index))
      return;
    From = loadPointer(From, Trail[Index].Place - From.Data, &OnTrail);
    if (!From.Data)
      return;
  }
  consider(S, From);
}

static void reach(Search *S, Pointer P) {
  enum { MostReached = 4096 };
  for (size_t I = 0; I < S->Reached.Count; I++)
    if (!memcmp(&S->Reached.All[I], &P, sizeof P))
      return;
  if (P.Data && S->Reached.Count < MostReached)
    addPointer(&S->Reached, P);
}

/* A pointer into the object that holds the request's buffer. It has no data if none is found. */
static Pointer findOwner(const Session *In, const Request *For) {
  Search S = {.For = For};
  for (size_t I = 0; I < In->Offered.Count; I++)
    reach(&S, In->Offered.All[I]);
  for (size_t Next = 0; Next < S.Reached.Count; Next++) {
    Pointer P = S.Reached.All[Next];
    for (int Index = WithinObject; Index < TrailLength; Index++)
      followTrail(&S, P, Index);
    const int64_t *Member = (const int64_t *)(P.Is + 1);
    for (int64_t I = 0; I < P.Is->PointerCount; I++, Member += 2)
      reach(&S, loadPointer(P, Member[0], (const Shape *)&In->Shapes[Member[1]]));
  }
  free(S.Reached.All);
  return S.Nearest;
}

#endif
