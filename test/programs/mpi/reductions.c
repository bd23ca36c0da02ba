// Scans, reductions that scatter, and those that find a place.
// RANKS: 1 3
// LEVELS: O2
#include "differences.h"

enum { MOST_RANKS = 3 };

static double scans(const double *x) {
  double y[2], z[2] = {x[2] * x[0], x[3]}, constant = 1 + rank, product;
  MPI_Scan(x, y, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Scan(MPI_IN_PLACE, y, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Exscan(MPI_IN_PLACE, z, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Scan(&constant, &product, 1, MPI_DOUBLE, MPI_PROD, MPI_COMM_WORLD);
  return sin(y[0] * y[1]) * product + (rank ? z[0] * sin(z[1]) : 0);
}

static double scattered(const double *x) {
  int counts[MOST_RANKS] = {2, 0, 1};
  double sum, lowest[INPUTS] = {x[3], x[2], x[1], x[0]}, part[2] = {1, 1}, own[INPUTS];
  for (int i = 0; i < INPUTS; ++i)
    own[i] = x[i] * x[0];
  MPI_Reduce_scatter_block(x, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Reduce_scatter_block(MPI_IN_PLACE, lowest, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
  MPI_Reduce_scatter(x, part, counts, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  MPI_Reduce_scatter(MPI_IN_PLACE, own, counts, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sin(sum * lowest[0]) + part[0] * sin(part[1]) + (counts[rank] ? own[0] * own[0] : 0);
}

static double located(const double *x) {
  struct {
    double value;
    int index;
  } own[2] = {{x[0] * x[1], 5 - rank}, {x[2], rank}}, best[2];
  struct {
    float value;
    int index;
  } narrow = {x[3], rank}, least = {0, 0};
  MPI_Allreduce(own, best, 2, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
  MPI_Reduce(&narrow, &least, 1, MPI_FLOAT_INT, MPI_MINLOC, 0, MPI_COMM_WORLD);
  MPI_Sendrecv_replace(own, 2, MPI_DOUBLE_INT, right, 0, left, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  return best[0].index * best[0].value * x[best[1].index] + best[1].value * own[1].value +
         least.value * x[least.index];
}

// All ranks tie, and the last has the lowest index.
static double tied(double value) {
  struct {
    double value;
    int index;
  } own = {value, -rank};
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD);
  return own.value;
}

int main(int argc, char **argv) {
  start(&argc, &argv);
  CHECK_WIDE(scans);
  CHECK_WIDE(scattered);
  CHECK_NARROW(located);
  CHECK_EQ(__enzyme_autodiff((void *)tied, 2.0), rank == size - 1 ? size : 0);
  CHECK_EQ(__enzyme_fwddiff((void *)tied, 2.0, 1.0 + rank), size);
  return finish();
}
