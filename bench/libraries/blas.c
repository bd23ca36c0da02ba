// Prints, for some uses of BLAS and LAPACK, the least CPU time of the function and of its gradient.
// The two take turns. The first argument is the number of repetitions.
#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void __enzyme_autodiff(void *, ...);
void dgesv_(const int *n, const int *columns, double *a, const int *lda, int *pivots, double *b,
            const int *ldb, int *info);

enum { LARGEST = 512, SIZE = LARGEST * LARGEST };
static double first[SIZE], second[SIZE], result[SIZE], d_first[SIZE], d_second[SIZE], seed[SIZE];

static void gemm(int n, const double *a, const double *b, double *c) {
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
}

static void gemv(int n, const double *a, const double *b, double *c) {
  cblas_dgemv(CblasRowMajor, CblasNoTrans, n, n, 1, a, n, b, 1, 0, c, 1);
}

static void gesv(int n, const double *a, const double *b, double *c) {
  int pivots[LARGEST], columns = 1, info;
  double *factors = malloc(sizeof *a * n * n);
  memcpy(factors, a, sizeof *a * n * n);
  memcpy(c, b, sizeof *b * n);
  dgesv_(&n, &columns, factors, &n, pivots, c, &n, &info);
  free(factors);
}

#define GRADIENT(f)                                                                                \
  static void f##_gradient(int n, const double *a, const double *b, double *c) {                   \
    __enzyme_autodiff((void *)(f), n, a, d_first, b, d_second, c, seed);                           \
  }
GRADIENT(gemm)
GRADIENT(gemv)
GRADIENT(gesv)

typedef void routine(int, const double *, const double *, double *);

static double seconds(routine *f, int n, int calls) {
  struct timespec start, end;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &start);
  for (int call = 0; call < calls; ++call)
    f(n, first, second, result);
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &end);
  return ((double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec)) /
         calls;
}

// Compares the slope of the first result by the first element of the matrix with a difference.
static int is_right(routine *f, routine *gradient, int n) {
  const double step = 1e-4, at = first[0];
  d_first[0] = 0;
  seed[0] = 1;
  seconds(gradient, n, 1);
  first[0] = at + step;
  seconds(f, n, 1);
  double above = result[0];
  first[0] = at - step;
  seconds(f, n, 1);
  first[0] = at;
  return fabs((above - result[0]) / (2 * step) / d_first[0] - 1) < 1e-4;
}

static void measure(const char *name, routine *f, routine *gradient, int n, int calls, int rounds) {
  for (int i = 0; i < n * n; ++i)
    first[i] = sin(0.37 * i * i) + (i % (n + 1) ? 0 : 2 * sqrt(n)), second[i] = cos(i);
  int right = is_right(f, gradient, n);
  double primal = INFINITY, derivative = INFINITY;
  for (int round = 0; round < rounds; ++round) {
    primal = fmin(primal, seconds(f, n, calls));
    for (int i = 0; i < (f == gemm ? n * n : n); ++i)
      seed[i] = 1;
    derivative = fmin(derivative, seconds(gradient, n, calls));
  }
  printf("%s-%d %g %g %d\n", name, n, primal, derivative, right);
}

int main(int argc, char **argv) {
  int rounds = argc > 1 ? atoi(argv[1]) : 1;
  measure("gemm", gemm, gemm_gradient, 512, 1, rounds);
  measure("gemm", gemm, gemm_gradient, 128, 20, rounds);
  measure("gemm", gemm, gemm_gradient, 16, 2000, rounds);
  measure("gemv", gemv, gemv_gradient, 512, 20, rounds);
  measure("gesv", gesv, gesv_gradient, 512, 1, rounds);
}
