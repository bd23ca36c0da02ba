/* Names the world when MPI starts, so that its duplicates can be told apart. See Channels.h. */
#define _GNU_SOURCE
#include "Interposing.h"
#include "World.h"

/* For programs to call on all ranks: one duplicate of the world then serves as every link. */
void kinase_mpi_init(void) {
  Handle Everyone;
  prepareWorld(/*IsEarly=*/true);
  MPI_Comm_dup(WORLD, &Everyone);
  for (int Rank = sizeOf(WORLD); Rank--;)
    ADJOINTS.Links[Rank] = (Link){.IsOpen = true, .Comm = Everyone, .Peer = Rank};
}

/* These two must not communicate, as other ranks may run a program that was built without Kinase.
 */

// NOLINTNEXTLINE(readability-identifier-naming)
int MPI_Init(int *Count, char ***Words) {
  int Error = NEXT(MPI_Init)(Count, Words);
  if (!Error)
    prepareWorld(/*IsEarly=*/true);
  return Error;
}

// NOLINTNEXTLINE(readability-identifier-naming)
int MPI_Init_thread(int *Count, char ***Words, int Required, int *Provided) {
  int Error = NEXT(MPI_Init_thread)(Count, Words, Required, Provided);
  if (!Error)
    prepareWorld(/*IsEarly=*/true);
  return Error;
}
