/* Sees each persistent request of the process being made, in whichever source file. */
#define _GNU_SOURCE
#include "Interposing.h"
#include "Requests.h"

static int prepare(Starter *Next, struct MpiBuffer B, Handle Comm, Handle *Made,
                   enum MpiTransfer Kind) {
  int Error = Next(B.Data, (int)B.Count, (Handle)B.Type, (int)B.Peer, (int)B.Tag, Comm, Made);
  if (!Error)
    remember(*Made, B, Comm, Kind);
  return Error;
}

#define PREPARES(Routine, Kind)                                                                    \
  int Routine(void *Data, int Count, Handle Type, int Peer, int Tag, Handle Comm, Handle *Made) {  \
    struct MpiBuffer B = {                                                                         \
        .Data = Data, .Count = Count, .Type = (intptr_t)Type, .Peer = Peer, .Tag = Tag};           \
    return prepare(NEXT(Routine), B, Comm, Made, Kind);                                            \
  }

// NOLINTBEGIN(readability-identifier-naming)
PREPARES(MPI_Send_init, StandardSend)
PREPARES(MPI_Rsend_init, StandardSend)
PREPARES(MPI_Ssend_init, SynchronousSend)
PREPARES(MPI_Bsend_init, BufferedSend)
PREPARES(MPI_Recv_init, PlainReceive)

int MPI_Request_free(Handle *Old) {
  forget(*Old);
  return NEXT(MPI_Request_free)(Old);
}
// NOLINTEND(readability-identifier-naming)
