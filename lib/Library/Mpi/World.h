/* The duplicate of MPI_COMM_WORLD that carries adjoints, and the names of communicators. */
#ifndef KINASE_LIBRARY_MPI_WORLD_H
#define KINASE_LIBRARY_MPI_WORLD_H

#include "Abi.h"

typedef struct {
  uint64_t Name;
  /* Whether all ranks have had the attribute from the start, so that duplicates can count on it. */
  bool IsInherited;
  uint64_t Duplicates;
} Identity;

/* One for all modules, so its name has a version. */
__attribute__((weak)) struct {
  bool IsReady;
  Handle Comm;
  int IdentityKey;
  uint64_t TagCount;
} KinaseMpiAdjoints1;
#define ADJOINTS KinaseMpiAdjoints1

static inline uint64_t mix(uint64_t Name, uint64_t More) {
  Name = (Name + More + 1) * UINT64_C(0x9E3779B97F4A7C15);
  return Name ^ Name >> 29;
}

static inline Identity *createIdentity(uint64_t Name, bool IsInherited) {
  Identity *New = malloc(sizeof *New);
  kinase_fail_if(!New, "kinase: out of memory for the name of a communicator\n");
  *New = (Identity){Name, IsInherited, 0};
  return New;
}

#endif
