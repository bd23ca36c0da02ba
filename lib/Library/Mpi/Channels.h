/* Where the adjoint of a message travels.
 *
 * One rank may be in its reverse sweep while another still receives from any source with any tag,
 * so adjoints need a communicator of their own. Making one takes all its ranks, and the only ones
 * that are sure to join are the two ends of a message. So each such pair makes a *link*, as their
 * first reverse sweep starts, and keeps it. It carries the adjoints of all communicators. Each of
 * those has a name that its ranks agree on, which offsets its tags. */
#ifndef KINASE_LIBRARY_MPI_CHANNELS_H
#define KINASE_LIBRARY_MPI_CHANNELS_H

#include "Buffers.h"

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
  prepareWorld(/*IsEarly=*/false);
  Identity *Known = NULL;
  int Found = 0;
  MPI_Comm_get_attr(Comm, ADJOINTS.IdentityKey, (void *)&Known, &Found);
  if (Found)
    return Known->Name;
  kinase_fail_if(isIntercommunicator(Comm), C->Unsupported);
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

/* Open MPI makes a communicator for a group by ordinary messages, which a receive with any tag
 * would take. The function behind its routine accepts a negative tag, which no receive matches. */
static void createForGroup(Handle Group, int Tag, Handle *Comm) {
#ifdef OPEN_MPI
  enum { UnusedTag = -3 };
  // NOLINTNEXTLINE(readability-identifier-naming)
  __attribute__((weak)) __typeof(MPI_Comm_create_group) ompi_comm_create_group;
  if (ompi_comm_create_group) {
    kinase_fail_if(ompi_comm_create_group(WORLD, Group, UnusedTag, Comm),
                   "kinase: MPI has no communicator left for adjoint messages\n"
                   "  cure: call `void kinase_mpi_init(void)` on all ranks after MPI_Init\n");
    return;
  }
#endif
  MPI_Comm_create_group(WORLD, Group, Tag, Comm);
}

/* Waits for the other rank to do the same. No cycle can form if each goes by rising ranks. */
static void openLink(int Peer) {
  Link *To = &ADJOINTS.Links[Peer];
  lock(&To->Lock);
  if (!To->IsOpen) {
    int Own = rankIn(WORLD), Ends[] = {Own < Peer ? Own : Peer, Own < Peer ? Peer : Own};
    Handle All, Pair;
    MPI_Comm_group(WORLD, &All);
    MPI_Group_incl(All, Own == Peer ? 1 : 2, Ends, &Pair);
    createForGroup(Pair, (int)((Own + Peer) % ADJOINTS.TagCount), &To->Comm);
    MPI_Group_free(&Pair);
    MPI_Group_free(&All);
    To->Peer = Own < Peer;
    To->IsOpen = true;
  }
  unlock(&To->Lock);
}

#endif
