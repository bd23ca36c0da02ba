// A matrix is copied to the tape only if the program overwrites it, and only if it is needed.
// Where that is only possible, it is copied once for each time that it happens.
// FLAGS: -lopenblas -Wl,--wrap=malloc
// TAPED: it counts the bytes that are allocated
#include "check.h"
#include <cblas.h>

enum { N = 100, STEPS = 10 };
static double matrix[N * N], d_matrix[N * N];
static size_t allocated;

void *__real_malloc(size_t bytes);
void *__wrap_malloc(size_t bytes) {
  allocated += bytes;
  return __real_malloc(bytes);
}

static double iterated(const double *a) {
  double x[N] = {1}, y[N];
  for (int step = 0; step < STEPS; ++step) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, N, N, 1, a, N, x, 1, 0, y, 1);
    cblas_dcopy(N, y, 1, x, 1);
  }
  return x[0];
}

static double then_cleared(double *a, int scale) {
  double x[N] = {scale}, y[N];
  cblas_dgemv(CblasColMajor, CblasNoTrans, N, N, 1, a, N, x, 1, 0, y, 1);
  a[0] = 0;
  return y[0];
}

static double in_workspace(double *a, double *y) {
  double x[N] = {1};
  for (int step = 0; step < STEPS; ++step) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, N, N, 1, a, N, x, 1, 0, y, 1);
    cblas_dcopy(N, y, 1, x, 1);
    if (step == STEPS / 2 - 1)
      a[0] *= 2;
  }
  return x[0];
}

int main(void) {
  openblas_set_num_threads(1);
  matrix[0] = 1.1;
  __enzyme_autodiff((void *)iterated, matrix, d_matrix);
  CHECK_EQ(d_matrix[0], STEPS * pow(1.1, STEPS - 1));
  __enzyme_autodiff((void *)then_cleared, matrix, d_matrix, 3);
  CHECK_EQ(d_matrix[0], 3);
  CHECK_EQ(allocated < sizeof matrix, 1);

  double y[N], dy[N] = {0};
  matrix[0] = 1.1, d_matrix[0] = 0;
  __enzyme_autodiff((void *)in_workspace, matrix, d_matrix, y, dy);
  CHECK_EQ(d_matrix[0], STEPS * pow(1.1, STEPS - 1) * (1 << STEPS / 2));
  CHECK_EQ(allocated < 5 * sizeof matrix, 1);
  return check_done();
}
