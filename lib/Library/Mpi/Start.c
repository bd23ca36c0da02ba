/* Makes the communicator for adjoint messages when MPI starts. Channels.h says why. */
#define _GNU_SOURCE
#include "World.h"

#include <dlfcn.h>

/* MPI fixes the signatures. */
#pragma clang diagnostic ignored "-Wunused-parameter"
static int inheritIdentity(Handle Comm, int Key, void *Extra, void *Old, void *New, int *Copied) {
  Identity *Parent = Old;
  *Copied = Parent->IsInherited;
  if (*Copied)
    *(Identity **)New = createIdentity(mix(Parent->Name, UINT32_MAX + Parent->Duplicates++), true);
  return 0;
}

static int deleteIdentity(Handle Comm, int Key, void *Old, void *Extra) {
  free(Old);
  return 0;
}

void kinase_mpi_init(void) {
  if (ADJOINTS.IsReady)
    return;
  int *Bound = NULL, Found = 0;
  MPI_Comm_dup(WORLD, &ADJOINTS.Comm);
  MPI_Comm_get_attr(WORLD, TagBoundKey, (void *)&Bound, &Found);
  ADJOINTS.TagCount = (uint64_t)*Bound + 1;
  MPI_Comm_create_keyval(inheritIdentity, deleteIdentity, &ADJOINTS.IdentityKey, NULL);
  MPI_Comm_set_attr(WORLD, ADJOINTS.IdentityKey, createIdentity(0, true));
  ADJOINTS.IsReady = true;
}

/* These two take the place of the library's, and go on to a profiler's if there is one. */

static void *nextDefinition(const char *Name, void *Otherwise) {
  void *Next = dlsym(RTLD_NEXT, Name);
  return Next ? Next : Otherwise;
}

// NOLINTNEXTLINE(readability-identifier-naming)
int MPI_Init(int *Count, char ***Words) {
  __typeof(PMPI_Init) *Next = nextDefinition("MPI_Init", PMPI_Init);
  int Error = Next(Count, Words);
  if (!Error)
    kinase_mpi_init();
  return Error;
}

// NOLINTNEXTLINE(readability-identifier-naming)
int MPI_Init_thread(int *Count, char ***Words, int Required, int *Provided) {
  __typeof(PMPI_Init_thread) *Next = nextDefinition("MPI_Init_thread", PMPI_Init_thread);
  int Error = Next(Count, Words, Required, Provided);
  if (!Error)
    kinase_mpi_init();
  return Error;
}
