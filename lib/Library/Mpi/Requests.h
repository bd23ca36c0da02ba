/* The persistent requests of a process, by their handles. MPI does not tell what one stands for. */
#ifndef KINASE_LIBRARY_MPI_REQUESTS_H
#define KINASE_LIBRARY_MPI_REQUESTS_H

#include "World.h"

/* The pointers of one step of a trail lie from `Low` to `High`, and end at `Place`. */
typedef struct {
  char *Place, *Low, *High;
} Step;

typedef struct Request {
  struct Request *Next;
  Handle Key;
  /* Its datatype is a copy, as the program may free its own. */
  struct MpiBuffer Buffer;
  Handle Comm;
  enum MpiTransfer Kind;
  Step Trail[TrailLength];
  /* The session for which the buffer's shadow holds, and that which has started the stand-in. */
  uint64_t ShadowedIn, StartedIn;
  Handle StandIn;
  const char *Unmatched;
} Request;

enum { RequestBuckets = 256 };

/* One for all modules, so its name has a version. */
__attribute__((weak)) struct {
  int Lock;
  Request *Buckets[RequestBuckets];
} KinaseMpiRequests2;
#define REQUESTS KinaseMpiRequests2

static inline Request **placeOfRequest(Handle Key) {
  return LINK_TO(REQUESTS.Buckets[mix(0, (uintptr_t)Key) % RequestBuckets], Key, Key);
}

/* Null if it is not known. */
static inline Request *recall(Handle Key) {
  lock(&REQUESTS.Lock);
  Request *Known = *placeOfRequest(Key);
  unlock(&REQUESTS.Lock);
  return Known;
}

static inline void forget(Handle Key) {
  lock(&REQUESTS.Lock);
  Request **Place = placeOfRequest(Key), *Known = *Place;
  if (Known)
    *Place = Known->Next;
  unlock(&REQUESTS.Lock);
  if (Known && !isNamed((Handle)Known->Buffer.Type))
    MPI_Type_free(&(Handle){(Handle)Known->Buffer.Type});
  free(Known);
}

static inline Request *remember(Handle Key, struct MpiBuffer Buffer, Handle Comm,
                                enum MpiTransfer Kind) {
  Request *New = allocateZeros(sizeof *New);
  Handle Type = (Handle)Buffer.Type;
  if (!isNamed(Type))
    MPI_Type_dup(Type, &Type);
  Buffer.Type = (intptr_t)Type;
  *New = (Request){.Key = Key, .Buffer = Buffer, .Comm = Comm, .Kind = Kind};
  New->Trail[WithinArray] = New->Trail[WithinObject] =
      (Step){Buffer.Data, Buffer.Data, Buffer.Data};
  forget(Key);
  lock(&REQUESTS.Lock);
  *placeOfRequest(Key) = New;
  unlock(&REQUESTS.Lock);
  return New;
}

#endif
