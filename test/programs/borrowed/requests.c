// Scratch without a shadow works in nested, wide and split requests, and keeps its values.
#include "check.h"

enum { N = 5 };

// The sum of w[i]^2 x^4, where w is what the scratch held before.
static double quartic(double x, double *scratch, int n) {
  for (int i = 0; i < n; i++)
    scratch[i] *= x * x;
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += scratch[i] * scratch[i];
  return sum;
}

static double gradient(double x, double *scratch, int n) {
  return __enzyme_autodiff((void *)quartic, x, enzyme_const, scratch, n);
}

static double tangent(double x, double *scratch, int n) {
  return __enzyme_fwddiff((void *)quartic, x, 1.0, enzyme_const, scratch, n);
}

static double work[N];

static double *ones(void) {
  for (int i = 0; i < N; i++)
    work[i] = 1;
  return work;
}

static void write_quartic(const double *x, double *y, double *scratch, int n) {
  *y = quartic(*x, scratch, n);
}

// One array is passed as active and as constant.
static double product(const double *a, const double *b, double *scratch, int n) {
  for (int i = 0; i < n; i++)
    scratch[i] = a[i] * a[i];
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += scratch[i] * b[i];
  return sum;
}

void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

int main(int argc, char **argv) {
  int n = N + 1 - argc;
  CHECK_EQ(gradient(2, ones(), n), 32 * N);
  CHECK_EQ(work[N - 1], 4);
  CHECK_EQ(__enzyme_autodiff((void *)gradient, 2.0, enzyme_const, ones(), n), 48 * N);
  CHECK_EQ(__enzyme_autodiff((void *)tangent, 2.0, enzyme_const, ones(), n), 48 * N);
  CHECK_EQ(__enzyme_fwddiff((void *)gradient, 2.0, 1.0, enzyme_const, ones(), n), 48 * N);
  CHECK_EQ(__enzyme_fwddiff((void *)tangent, 2.0, 1.0, enzyme_const, ones(), n), 48 * N);

  // What is constant to the inner request is active to the outer one.
  double mixed[N] = {0};
  __enzyme_autodiff((void *)gradient, enzyme_const, 2.0, enzyme_dup, ones(), mixed, n);
  CHECK_EQ(mixed[1], 64);

  double x = 2, y, dx[2] = {1, 3}, dy[2];
  __enzyme_fwddiff((void *)write_quartic, enzyme_width, 2, enzyme_dup, &x, &dx[0], &dx[1],
                   enzyme_dup, &y, &dy[0], &dy[1], enzyme_const, ones(), n);
  CHECK_EQ(dy[0], 32 * N);
  CHECK_EQ(dy[1], 96 * N);
  dx[0] = dx[1] = 0, dy[0] = 1, dy[1] = 2;
  __enzyme_autodiff((void *)write_quartic, enzyme_width, 2, enzyme_dup, &x, &dx[0], &dx[1],
                    enzyme_dup, &y, &dy[0], &dy[1], enzyme_const, ones(), n);
  CHECK_EQ(dx[0], 32 * N);
  CHECK_EQ(dx[1], 64 * N);

  // Two tapes over the same scratch are open at once.
  double at[2] = {2, 3};
  void *tapes[2];
  for (int k = 0; k < 2; k++) {
    dx[k] = 0, dy[k] = 1;
    tapes[k] = __enzyme_augmentfwd((void *)write_quartic, &at[k], &dx[k], &y, &dy[k], enzyme_const,
                                   ones(), n);
  }
  for (int k = 0; k < 2; k++)
    __enzyme_reverse((void *)write_quartic, &at[k], &dx[k], &y, &dy[k], enzyme_const, ones(), n,
                     tapes[k]);
  CHECK_EQ(dx[0], 32 * N);
  CHECK_EQ(dx[1], 108 * N);

  double a[N] = {1, 2, 3, 4, 5}, da[N] = {0};
  __enzyme_autodiff((void *)product, enzyme_dup, a, da, enzyme_const, a, enzyme_const, work, n);
  CHECK_EQ(da[2], 18);
  return check_done();
}
