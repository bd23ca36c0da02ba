// Decompositions of the identity, and of diagonal, triangular and singular matrices. A derivative
// that exists is right, or NaN where a tie hides it.
// FLAGS: -lopenblas
#include "check.h"
#include <string.h>

#pragma clang diagnostic ignored "-Wdeprecated-non-prototype"
void dsyev_(), dgesvd_(), dgesdd_(), dgeqrf_(), dorgqr_(), dormqr_(), dgels_();

enum { N = 3, SIZE = N * N };
static const int n = N, one = 1, room = 256;
static double work[256];

static void eigenproblem(const char *job, double *a, double *w) {
  int info;
  dsyev_(job, "L", &n, a, &n, w, work, &room, &info);
}

static double energy_of(const double *w) {
  return w[0] * w[1] * w[2] + exp(w[0]) + exp(w[1]) + exp(w[2]);
}

static double eigenvalue_energy(double *a) {
  double w[N];
  eigenproblem("N", a, w);
  return energy_of(w);
}

static double energy_with_unused_vectors(double *a) {
  double w[N];
  eigenproblem("V", a, w);
  return energy_of(w);
}

static double ground_state(double *a) {
  double w[N];
  eigenproblem("V", a, w);
  return w[0] + a[0] * a[1];
}

static double logarithm_off_diagonal(double *a) {
  double w[N], sum = 0;
  eigenproblem("V", a, w);
  for (int k = 0; k < N; ++k)
    sum += a[k * N] * log(w[k]) * a[1 + k * N];
  return sum;
}

__attribute__((noinline)) static void diagonalise(double *a, double *w) { eigenproblem("V", a, w); }

static double sum_of_logarithm(double *a) {
  double w[N], sum = 0;
  diagonalise(a, w);
  for (int k = 0; k < N; ++k)
    sum += pow(a[k * N] + a[1 + k * N] + a[2 + k * N], 2) * log(w[k]);
  return sum;
}

static double singular_value_energy(double *a) {
  double s[N], sum = 0;
  int info;
  dgesvd_("N", "N", &n, &n, a, &n, s, NULL, &one, NULL, &one, work, &room, &info);
  for (int i = 0; i < N; ++i)
    sum += cosh(s[i]);
  return sum;
}

static double polar_rotation(double *a) {
  double s[N], u[SIZE], vt[SIZE], sum = 0;
  int integers[8 * N], info;
  dgesdd_("A", &n, &n, a, &n, s, u, &n, vt, &n, work, &room, integers, &info);
  for (int k = 0; k < N; ++k)
    sum += u[k * N] * vt[k + N];
  return sum;
}

// The weighted elements of Q and R, with the signs that make the diagonal of R positive.
static double orthogonalised(double *a) {
  double tau[N], r[SIZE], sum = 0;
  int info;
  dgeqrf_(&n, &n, a, &n, tau, work, &room, &info);
  memcpy(r, a, sizeof r);
  dorgqr_(&n, &n, &n, a, &n, tau, work, &room, &info);
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < N; ++j)
      sum += (r[i + i * N] < 0 ? -1 : 1) *
             ((1 + i + 3 * j) * a[j + i * N] + (j >= i ? cos(i + j) * r[i + j * N] : 0));
  return sum;
}

static double solved_by_qr(double *a) {
  double tau[N], b[N] = {1, 0, 2};
  int info;
  dgeqrf_(&n, &n, a, &n, tau, work, &room, &info);
  dormqr_("L", "T", &n, &one, &n, a, &n, tau, b, &n, work, &room, &info);
  double z = b[2] / a[8], y = (b[1] - a[7] * z) / a[4];
  return (b[0] - a[3] * y - a[6] * z) / a[0] + 2 * y;
}

static double fitted(double *a) {
  const int two = 2;
  double b[N] = {1, 3, 2};
  int info;
  dgels_("N", &n, &two, &one, a, &n, b, &n, work, &room, &info);
  return b[0] - 2 * b[1] + b[2] * b[2];
}

typedef double function(double *);
static const double direction[SIZE] = {0.3, 0.7, -0.2, 0.4, 0.3, 0.9, -0.6, 0.1, -0.8};

static double along(function *f, const double *at, double t) {
  double a[SIZE];
  for (int i = 0; i < SIZE; ++i)
    a[i] = at[i] + t * direction[i];
  return f(a);
}

#define SLOPES(f, at)                                                                              \
  double t = 0,                                                                                    \
         tangent = __enzyme_fwddiff((void *)along, enzyme_const, f, enzyme_const, at, t, 1.0),     \
         gradient = __enzyme_autodiff((void *)along, enzyme_const, f, enzyme_const, at, t)

static void expect_right(function *f, const double *at) {
  SLOPES(f, at);
  CHECK_FD(tangent, along(f, at, t), t);
  CHECK_FD(gradient, along(f, at, t), t);
}

static void expect_nan(function *f, const double *at) {
  SLOPES(f, at);
  CHECK_EQ(isnan(tangent) && isnan(gradient), 1);
}

int main(void) {
  static const double identity[SIZE] = {1, 0, 0, 0, 1, 0, 0, 0, 1},
                      diagonal[SIZE] = {3, 0, 0, 0, -1, 0, 0, 0, 2},
                      upper[SIZE] = {2, 0, 0, 1, -3, 0, 0.5, 1, 1},
                      lower[SIZE] = {2, 1, 0.5, 0, -3, 1, 0, 0, 1},
                      rotated_tie[SIZE] = {2, -0.5, -0.5, -0.5, 2, -0.5, -0.5, -0.5, 2},
                      zero[SIZE] = {0};
  const double *const regular[] = {identity, diagonal, upper, lower, rotated_tie};
  function *const smooth[] = {eigenvalue_energy,
                              energy_with_unused_vectors,
                              singular_value_energy,
                              polar_rotation,
                              orthogonalised,
                              solved_by_qr,
                              fitted};
  for (int i = 0; i < 7; ++i)
    for (int j = 0; j < 5; ++j)
      expect_right(smooth[i], regular[j]);
  for (int i = 0; i < 3; ++i)
    expect_right(smooth[i], zero);
  expect_right(ground_state, diagonal);
  expect_right(ground_state, rotated_tie);
  expect_right(logarithm_off_diagonal, (const double[SIZE]){1, 0, 0, 0, 2, 0, 0, 0, 3});
  expect_nan(logarithm_off_diagonal, identity);
  expect_nan(logarithm_off_diagonal, rotated_tie);
  expect_nan(sum_of_logarithm, (const double[SIZE]){1, 0, 0, 0, 1, 0, 0, 0, 3});
  expect_nan(ground_state, identity);
  expect_nan(fitted, (const double[SIZE]){1, 2, 3});
  return check_done();
}
