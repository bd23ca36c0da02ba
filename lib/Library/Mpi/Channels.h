/* Where the adjoint of a message travels.
 *
 * One rank may be in its reverse sweep while another still receives from any source with any tag,
 * so adjoints need a communicator of their own. Making one takes all ranks, and the only call that
 * all are sure to make is MPI_Init. So the world is duplicated there (Start.c), and carries the
 * adjoints of all communicators. Each of those has a name that its ranks agree on, which offsets
 * its tags. */
#ifndef KINASE_LIBRARY_MPI_CHANNELS_H
#define KINASE_LIBRARY_MPI_CHANNELS_H

#include "Buffers.h"
#include "World.h"

/* A rank in the world, and a tag. */
typedef struct {
  int Peer, Tag;
} Channel;

static int rankInWorld(Handle Comm, int Rank) {
  if (Comm == WORLD)
    return Rank;
  Handle Own, All;
  int Result = Undefined;
  MPI_Comm_group(Comm, &Own);
  MPI_Comm_group(WORLD, &All);
  MPI_Group_translate_ranks(Own, 1, &Rank, All, &Result);
  MPI_Group_free(&Own);
  MPI_Group_free(&All);
  return Result;
}

/* Duplicates of the world are named after their descent, and the others after their members. */
static uint64_t nameOf(const Call *C) {
  Handle Comm = (Handle)C->Comm;
  kinase_fail_if(!ADJOINTS.IsReady,
                 "kinase: a gradient sends messages, but MPI was started out of its sight\n"
                 "  cure: call `void kinase_mpi_init(void)` on all ranks after MPI_Init\n");
  Identity *Known = NULL;
  int Found = 0;
  MPI_Comm_get_attr(Comm, ADJOINTS.IdentityKey, (void *)&Known, &Found);
  if (Found)
    return Known->Name;
  refuseIntercommunicator(C);
  uint64_t Name = 0;
  for (int Rank = sizeOf(Comm); Rank--;) {
    int Member = rankInWorld(Comm, Rank);
    kinase_fail_if(Member == Undefined, C->Unsupported);
    Name = mix(Name, Member);
  }
  MPI_Comm_set_attr(Comm, ADJOINTS.IdentityKey, createIdentity(Name, false));
  return Name;
}

static Channel channelOf(Handle Comm, uint64_t Name, int Peer, int Tag) {
  return (Channel){rankInWorld(Comm, Peer),
                   (int)((Name % ADJOINTS.TagCount + Tag) % ADJOINTS.TagCount)};
}

#endif
