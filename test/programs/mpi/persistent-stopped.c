// Persistent requests whose derivative would be lost. The number of ranks chooses the case.
// RANKS: 1 2 3 4 5
// STOPS: 1 'MPI_Startall' finds no shadow for the buffer of a persistent request
// STOPS: 2 a persistent request that the differentiated function starts is not complete
// STOPS: 3 'MPI_Startall' has no derivative for this datatype
// STOPS: 4 'MPI_Startall' finds no shadow for the buffer of a persistent request
// STOPS: 5 'MPI_Startall' finds no shadow for the buffer of a persistent request
// LEVELS: O2
#include "differences.h"

static MPI_Request requests[2];

static double exchanged(double *sent, const double *received) {
  *sent *= *sent;
  MPI_Startall(2, requests);
  if (size != 2)
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  return received ? *received : 0;
}

// The second name of the buffer has no shadow.
static double renamed(double *sent, const double *received, const double *ghost) {
  return exchanged(sent, received) * *ghost;
}

int main(int argc, char **argv) {
  start(&argc, &argv);
  struct {
    double sent[1], received[1];
  } halo = {{2}, {0}};
  double d_sent = 1, d_received = 0;
  MPI_Datatype type = size == 3 ? MPI_INT64_T : MPI_DOUBLE;
  MPI_Send_init(halo.sent, 1, type, right, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Recv_init(halo.received, 1, type, left, 0, MPI_COMM_WORLD, &requests[1]);
  if (size == 5)
    __enzyme_autodiff((void *)renamed, halo.sent, &d_sent, halo.received, &d_received, enzyme_const,
                      halo.received);
  else if (size == 1)
    __enzyme_autodiff((void *)exchanged, halo.sent, &d_sent, enzyme_const, halo.received);
  else if (size == 4)
    __enzyme_autodiff((void *)exchanged, halo.sent, &d_sent, enzyme_const, NULL);
  else
    __enzyme_fwddiff((void *)exchanged, halo.sent, &d_sent, halo.received, &d_received);
  return finish();
}
