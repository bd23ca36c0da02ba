/* What all requests of a process share: the names of communicators, and those that carry adjoints.
 */
#ifndef KINASE_LIBRARY_MPI_WORLD_H
#define KINASE_LIBRARY_MPI_WORLD_H

#include "../../Target/SpinLock.h"
#include "Abi.h"

typedef struct {
  uint64_t Name;
  /* Whether all ranks have had the attribute from the start, so that duplicates can count on it. */
  bool IsInherited;
  uint64_t Duplicates;
} Identity;

/* The way that adjoints take to one rank of the world. */
typedef struct {
  int Lock;
  bool IsOpen;
  Handle Comm;
  /* The other's rank in `Comm`. */
  int Peer;
} Link;

/* One for all modules, so its name has a version. */
__attribute__((weak)) struct {
  int Lock, IdentityKey;
  uint64_t TagCount;
  /* One for each rank. Null until `prepareWorld`. */
  Link *Links;
} KinaseMpiAdjoints2;
#define ADJOINTS KinaseMpiAdjoints2

static inline int sizeOf(Handle Comm) {
  int Size = 0;
  MPI_Comm_size(Comm, &Size);
  return Size;
}

static inline bool isNamed(Handle Type) {
  int Numbers, Offsets, Parts, How;
  MPI_Type_get_envelope(Type, &Numbers, &Offsets, &Parts, &How);
  return How == Named;
}

static inline uint64_t mix(uint64_t Name, uint64_t More) {
  Name = (Name + More + 1) * UINT64_C(0x9E3779B97F4A7C15);
  return Name ^ Name >> 29;
}

static inline Identity *createIdentity(uint64_t Name, bool IsInherited) {
  Identity *New = allocateZeros(sizeof *New);
  *New = (Identity){Name, IsInherited, 0};
  return New;
}

/* MPI fixes the signatures of its callbacks. */
#pragma clang diagnostic ignored "-Wunused-parameter"

static inline int inheritIdentity(Handle Comm, int Key, void *Extra, void *Old, void *New,
                                  int *Copied) {
  Identity *Parent = Old;
  *Copied = Parent->IsInherited;
  if (*Copied)
    *(Identity **)New = createIdentity(mix(Parent->Name, UINT32_MAX + Parent->Duplicates++), true);
  return 0;
}

static inline int declineAttribute(Handle Object, int Key, void *Extra, void *Old, void *New,
                                   int *Copied) {
  return *Copied = 0;
}

static inline int deleteIdentity(Handle Comm, int Key, void *Old, void *Extra) {
  free(Old);
  return 0;
}

/* Involves no other rank. `IsEarly` says that all ranks get here at the same point of the program.
 */
static inline void prepareWorld(bool IsEarly) {
  lock(&ADJOINTS.Lock);
  if (!ADJOINTS.Links) {
    int *Bound = NULL, Found = 0;
    MPI_Comm_get_attr(WORLD, TagBoundKey, (void *)&Bound, &Found);
    ADJOINTS.TagCount = (uint64_t)*Bound + 1;
    MPI_Comm_create_keyval(inheritIdentity, deleteIdentity, &ADJOINTS.IdentityKey, NULL);
    MPI_Comm_set_attr(WORLD, ADJOINTS.IdentityKey, createIdentity(0, IsEarly));
    ADJOINTS.Links = allocateZeros(sizeOf(WORLD) * sizeof(Link));
  }
  unlock(&ADJOINTS.Lock);
}

#endif
