/* Names the world when MPI starts, so that its duplicates can be told apart. See Channels.h. */
#define _GNU_SOURCE
#include "World.h"

#include <dlfcn.h>

/* For programs to call on all ranks: one duplicate of the world then serves as every link. */
void kinase_mpi_init(void) {
  Handle Everyone;
  prepareWorld(/*IsEarly=*/true);
  MPI_Comm_dup(WORLD, &Everyone);
  for (int Rank = sizeOf(WORLD); Rank--;)
    ADJOINTS.Links[Rank] = (Link){.IsOpen = true, .Comm = Everyone, .Peer = Rank};
}

/* These two take the place of the library's, and go on to a profiler's if there is one. They
 * must not communicate, as other ranks may run a program that was built without Kinase. */

static void *nextDefinition(const char *Name, void *Otherwise) {
  void *Next = dlsym(RTLD_NEXT, Name);
  return Next ? Next : Otherwise;
}

// NOLINTNEXTLINE(readability-identifier-naming)
int MPI_Init(int *Count, char ***Words) {
  __typeof(PMPI_Init) *Next = nextDefinition("MPI_Init", PMPI_Init);
  int Error = Next(Count, Words);
  if (!Error)
    prepareWorld(/*IsEarly=*/true);
  return Error;
}

// NOLINTNEXTLINE(readability-identifier-naming)
int MPI_Init_thread(int *Count, char ***Words, int Required, int *Provided) {
  __typeof(PMPI_Init_thread) *Next = nextDefinition("MPI_Init_thread", PMPI_Init_thread);
  int Error = Next(Count, Words, Required, Provided);
  if (!Error)
    prepareWorld(/*IsEarly=*/true);
  return Error;
}
