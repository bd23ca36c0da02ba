// Derived datatypes of each kind, in messages and collectives and in both modes. The reference is by
// differences of the distributed function itself.
// RANKS: 2
// LEVELS: O2
#include "check.h"
#include <mpi.h>
#include <stddef.h>

enum { N = 24, PICKED = 4 };
static int rank;

// Each picks four doubles.
static MPI_Datatype create(int kind) {
  MPI_Datatype type, inner;
  const int lengths[] = {1, 3}, starts[] = {7, 2};
  const MPI_Aint bytes[] = {56, 16};
  MPI_Type_create_resized(MPI_DOUBLE, 0, 3 * sizeof(double), &inner);
  // clang-format off
  switch (kind) {
  case 0: MPI_Type_contiguous(PICKED, inner, &type); break;
  case 1: MPI_Type_vector(2, 2, 5, MPI_DOUBLE, &type); break;
  case 2: MPI_Type_create_hvector(2, 2, 8, inner, &type); break;
  case 3: MPI_Type_indexed(2, lengths, starts, MPI_DOUBLE, &type); break;
  case 4: MPI_Type_create_hindexed(2, lengths, bytes, MPI_DOUBLE, &type); break;
  case 5: MPI_Type_create_indexed_block(2, 2, starts, MPI_DOUBLE, &type); break;
  case 6: MPI_Type_create_hindexed_block(2, 2, bytes, MPI_DOUBLE, &type); break;
  default: MPI_Type_create_subarray(3, (int[]){2, 2, 3}, (int[]){2, 1, 2}, (int[]){0, 1, 1},
                                    kind == 7 ? MPI_ORDER_C : MPI_ORDER_FORTRAN, MPI_DOUBLE, &type);
  }
  // clang-format on
  MPI_Type_free(&inner);
  MPI_Type_commit(&type);
  return type;
}

// The datatype meets plain doubles, gets a message that ends inside an element, and is freed early.
static double grids(const double *x, int kind) {
  double a[N], b[N], c[N], row[2 * PICKED], sum = 0;
  for (int i = 0; i < N; ++i)
    a[i] = x[i] * x[i], b[i] = cos(x[i]), c[i] = x[i];
  MPI_Datatype type = create(kind);
  MPI_Request request;
  MPI_Status status;
  int elements;
  MPI_Sendrecv(a, 2, type, 1 - rank, 0, row, 2 * PICKED, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Allgather(row + 1, PICKED, MPI_DOUBLE, c, 1, type, MPI_COMM_WORLD);
  MPI_Bcast(a, 1, type, 1, MPI_COMM_WORLD);
  MPI_Irecv(b, 2, type, 1 - rank, 0, MPI_COMM_WORLD, &request);
  MPI_Send(row, PICKED + 2, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, &status);
  MPI_Get_elements(&status, type, &elements);
  MPI_Type_free(&type);
  for (int i = 0; i < N; ++i)
    sum += sin(a[i] + 2 * b[i] + 3 * c[i] + i + rank);
  return sum * elements;
}

struct particle {
  int id;
  float charge;
  double position[2], unsent;
  char kind;
};

static MPI_Datatype of_particle;

static double particles(const double *x, int unused) {
  struct particle mine[2], theirs[3];
  for (int i = 0; i < 2; ++i) {
    mine[i] = (struct particle){i + rank, (float)x[i], {x[2] * x[i], x[3]}, x[4], 3};
    theirs[i].unsent = x[5 + i];
  }
  MPI_Status status;
  int count;
  MPI_Sendrecv(mine, 2, of_particle, 1 - rank, 0, theirs, 3, of_particle, 1 - rank, 0,
               MPI_COMM_WORLD, &status);
  MPI_Get_count(&status, of_particle, &count);
  MPI_Bcast(theirs, 1, of_particle, 0, MPI_COMM_WORLD);
  double sum = 0;
  for (struct particle *p = theirs; p < theirs + count; ++p)
    sum += sin(p->id + p->charge * p->position[0] + p->position[1] * p->unsent * p->kind);
  return sum;
}

// All ranks move their inputs along their directions at once.
static double slope(double f(const double *, int), int kind, const double *x,
                    const double *direction) {
  const double step = 1.0 / 4096;
  double above[N], below[N];
  for (int i = 0; i < N; ++i)
    above[i] = x[i] + step * direction[i], below[i] = x[i] - step * direction[i];
  double high = f(above, kind);
  return (high - f(below, kind)) / (2 * step);
}

#define CHECK_SCHEME(f, kind)                                                                      \
  do {                                                                                             \
    double gradient[N] = {0}, sums[2] = {0, slope(f, kind, x, direction)};                         \
    CHECK_NEAR(__enzyme_fwddiff((void *)(f), x, direction, kind), sums[1], 1e-4);                  \
    __enzyme_autodiff((void *)(f), x, gradient, kind);                                             \
    for (int i = 0; i < N; ++i)                                                                    \
      sums[0] += gradient[i] * direction[i];                                                       \
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);                     \
    CHECK_NEAR(sums[0], sums[1], 1e-4);                                                            \
  } while (0)

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // Floats hold these numbers exactly.
  double x[N], direction[N];
  for (int i = 0; i < N; ++i)
    x[i] = ((7 * i + 3 * rank) % 13 + 1) / 16.0, direction[i] = ((5 * i + rank) % 11 - 4.5) / 8;
  for (int kind = 0; kind < 9; ++kind)
    CHECK_SCHEME(grids, kind);
  const MPI_Aint offsets[] = {offsetof(struct particle, id), offsetof(struct particle, charge),
                              offsetof(struct particle, position), offsetof(struct particle, kind)};
  MPI_Type_create_struct(4, (int[]){1, 1, 2, 1}, offsets,
                         (MPI_Datatype[]){MPI_INT, MPI_FLOAT, MPI_DOUBLE, MPI_CHAR}, &of_particle);
  MPI_Type_commit(&of_particle);
  CHECK_SCHEME(particles, 0);
  MPI_Type_free(&of_particle);
  MPI_Finalize();
  return check_done();
}
