// Compares both modes with central differences of the plain function, which all ranks run together.
// It takes `x` first, and returns this rank's term of the objective.
#include "check.h"
#include <mpi.h>

enum { INPUTS = 4 };
static int rank, size, left, right;
static double x[INPUTS], direction[INPUTS], gradient[INPUTS];

static void start(int *argc, char ***argv) {
  int provided;
  MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  for (int i = 0; i < INPUTS; ++i) {
    x[i] = 0.9 + 0.5 * sin(1.7 * rank * rank + 0.9 * i * (rank + 1) + 0.4);
    direction[i] = 1 + rank - 0.4 * i;
  }
}

static int finish(void) {
  MPI_Finalize();
  return check_done();
}

// The floats of a function may be narrow, which takes a long step and a loose tolerance.
#define CHECK_DERIVATIVES(plain, reverse, forward, step, tolerance)                                \
  do {                                                                                             \
    for (int i = 0; i < INPUTS; ++i)                                                               \
      gradient[i] = 0;                                                                             \
    reverse;                                                                                       \
    double tangent = forward, slope = 0, unused = 0;                                               \
    for (int owner = 0; owner < size; ++owner)                                                     \
      for (int i = 0; i < INPUTS; ++i) {                                                           \
        double part = CHECK_SLOPE(plain, *(owner == rank ? &x[i] : &unused), step), whole;         \
        MPI_Allreduce(&part, &whole, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);                      \
        slope += (1 + owner - 0.4 * i) * part;                                                     \
        if (owner == rank)                                                                         \
          CHECK_NEAR(gradient[i], whole, tolerance);                                               \
      }                                                                                            \
    CHECK_NEAR(tangent, slope, tolerance);                                                         \
  } while (0)

#ifdef __cplusplus
#define TANGENT __enzyme_fwddiff<double>
#else
#define TANGENT __enzyme_fwddiff
#endif

#define CHECK_WITHIN(f, step, tolerance)                                                           \
  CHECK_DERIVATIVES(f(x), __enzyme_autodiff((void *)(f), x, gradient),                             \
                    TANGENT((void *)(f), x, direction), step, tolerance)
#define CHECK_WIDE(f) CHECK_WITHIN(f, 1e-6, 1e-7)
#define CHECK_NARROW(f) CHECK_WITHIN(f, 1e-3, 2e-3)

// For a function that also takes a state, and overwrites what it uses of that. Its shadow must start
// as zeros, and a gradient leaves it so.
#define CHECK_WITH_STATE(f, state, for_gradient, for_tangent)                                      \
  CHECK_DERIVATIVES(f(x, state), __enzyme_autodiff((void *)(f), x, gradient, state, for_gradient), \
                    TANGENT((void *)(f), x, direction, state, for_tangent), 1e-6, 1e-7)
