// Integers and text of all kinds travel beside active floats, and beside constants sent as bytes.
// RANKS: 2
#include "check.h"
#include <mpi.h>
#include <stdint.h>

struct Model {
  int32_t ids[4];
  uint8_t squared;
  char letter;
  int16_t shift;
  int before;
  double weights[3];
};

void kinase_mpi_init(void);

// Only the run tells the datatype.
__attribute__((noinline)) static void share(void *numbers, int count, MPI_Datatype type) {
  MPI_Bcast(numbers, count, type, 0, MPI_COMM_WORLD);
}

static double response(struct Model *model, int rank, int n) {
  share(&model->ids[n - 3], 4, MPI_INT32_T);
  share(&model->before, 1, MPI_INT);
  MPI_Bcast(&model->squared, 1, MPI_UINT8_T, 0, MPI_COMM_WORLD);
  MPI_Bcast(&model->letter, 1, MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_Bcast(&model->shift, sizeof model->shift, MPI_BYTE, 0, MPI_COMM_WORLD);
  MPI_Bcast(&model->ids[n - 2], n - 1, MPI_INT32_T, 0, MPI_COMM_WORLD);
  MPI_Scan(&rank, &model->before, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  double sum = 0, scale = rank ? 0 : 0.5;
  MPI_Bcast(&scale, sizeof scale, MPI_BYTE, 0, MPI_COMM_WORLD);
  for (int i = 0; i < n; ++i)
    sum += model->weights[i] * (model->squared ? model->weights[i] : 1);
  return scale * sum * (model->letter - 'a' + model->shift + model->ids[2] + model->before);
}

// Each start overwrites the index that the last step has used.
static double picked(const double *x, int peer) {
  int mine, theirs;
  double product = 1, other;
  MPI_Request requests[2];
  MPI_Send_init(&mine, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Recv_init(&theirs, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[1]);
  for (int step = 0; step < 3; ++step) {
    mine = step;
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    product *= x[theirs];
  }
  MPI_Sendrecv(&product, 1, MPI_DOUBLE, peer, 1, &other, 1, MPI_DOUBLE, peer, 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  return other;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  kinase_mpi_init();
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  struct Model model = {.weights = {1.5, 2, 3}}, gradient = {0};
  if (rank == 0)
    model.ids[2] = 4, model.squared = 1, model.letter = 'b', model.shift = 2;
  __enzyme_autodiff((void *)response, &model, &gradient, rank, argc + 2);
  double of_picked[3] = {0};
  __enzyme_autodiff((void *)picked, model.weights, of_picked, 1 - rank);
  for (int i = 0; i < 3; ++i) {
    CHECK_EQ(gradient.weights[i], model.weights[i] * (7 + rank));
    CHECK_EQ(of_picked[i], 9 / model.weights[i]);
  }
  MPI_Finalize();
  return check_done();
}
