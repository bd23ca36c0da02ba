// Systems whose Jacobians are narrow, or are known only by their products, and change from one solve
// to the next.
#include "check.h"
#include <kinase/solvers.h>
#include <stdlib.h>
#include <string.h>

// -u'' + drift u' + decay u + cubic u³ on a grid of `width` columns.
struct medium {
  int width;
  double drift, decay, cubic;
};

static void apply(int n, const double *u, double *y, void *data) {
  const struct medium *m = data;
  for (int i = 0, w = m->width; i < n; i++) {
    double before = i >= w ? u[i - w] : 0, after = i + w < n ? u[i + w] : 0;
    double beside = (i % w ? u[i - 1] : 0) + ((i + 1) % w ? u[i + 1] : 0);
    y[i] = (4 + m->decay + m->cubic * u[i] * u[i]) * u[i] - beside - before - after +
           m->drift * (after - before);
  }
}

static int linear_calls;

static int relax(int n, const double *b, double *u, void *data) {
  double *y = malloc(n * sizeof *y);
  for (int sweep = 0; sweep < 300; sweep++) {
    apply(n, u, y, data);
    for (int i = 0; i < n; i++)
      u[i] += (b[i] - y[i]) / 6;
  }
  free(y);
  linear_calls++;
  return 0;
}

static void *transposed_medium(void *data) {
  struct medium *copy = memcpy(malloc(sizeof *copy), data, sizeof *copy);
  copy->drift = -copy->drift;
  return copy;
}

enum { N = 400 };

static double stepped(int width, int has_adjoint, double p) {
  double u[N], b[N];
  for (int i = 0; i < N; i++)
    u[i] = sin(i + p);
  for (int step = 0; step < 2; step++) {
    struct medium m = {width, p, 1 + p * u[7] * u[7], 0};
    memcpy(b, u, sizeof b);
    kinase_linear_solve(N, b, u, apply, relax, &m, .adjoint = has_adjoint ? relax : NULL,
                        .keep = transposed_medium, .release = free);
  }
  return u[3] + u[N / 2] * u[N - 1];
}

static double stepped_slope(int width, int has_adjoint, double p) {
  return __enzyme_autodiff((void *)stepped, width, has_adjoint, p);
}

static void balance(int n, const double *u, double *y, void *data) {
  apply(n, u, y, data);
  for (int i = 0; i < n; i++)
    y[i] -= 1;
}

static int relax_balance(int n, double *u, void *data) {
  double ones[N];
  for (int i = 0; i < n; i++)
    ones[i] = 1;
  return relax(n, ones, u, data);
}

static double steady(int width, double p) {
  double u[N] = {0};
  struct medium m = {width, p, 1, p};
  kinase_root(N, u, balance, relax_balance, &m);
  m = (struct medium){0};
  return u[0] + u[N / 2];
}

// A rotation of all unknowns, on which only GMRES converges.
static void shifted(int n, const double *x, double *y, void *data) {
  for (int i = 0; i < n; i++)
    y[i] = x[(i + 41) % n] - exp(*(double *)data * i / n);
}

static int unshift(int n, double *x, void *data) {
  for (int i = 0; i < n; i++)
    x[(i + 41) % n] = exp(*(double *)data * i / n);
  return 0;
}

static double rotated(double p) {
  double x[100];
  kinase_root(100, x, shifted, unshift, &p);
  return x[0] * x[50];
}

int main(void) {
  double p = 0.3;
  const int widths[] = {1, 8, 40};
  for (int i = 0; i < 3; i++) {
    int w = widths[i];
    CHECK_FD(__enzyme_fwddiff((void *)stepped, w, 0, p, 1.0), stepped(w, 0, p), p);
    CHECK_FD(stepped_slope(w, 0, p), stepped(w, 0, p), p);
    CHECK_FD(__enzyme_fwddiff((void *)steady, w, p, 1.0), steady(w, p), p);
    CHECK_FD(__enzyme_autodiff((void *)steady, w, p), steady(w, p), p);
  }
  linear_calls = 0;
  double with_adjoint = stepped_slope(40, 1, p);
  CHECK_EQ(linear_calls, 4);
  CHECK_NEAR(with_adjoint, stepped_slope(40, 0, p), 1e-10);
  double curvature = __enzyme_fwddiff((void *)stepped_slope, 40, 1, p, 1.0), step = 1e-6;
  CHECK_NEAR(curvature, CHECK_SLOPE(stepped_slope(40, 1, p), p, step), 1e-6);
  CHECK_FD(__enzyme_autodiff((void *)rotated, p), rotated(p), p);
  CHECK_FD(__enzyme_fwddiff((void *)rotated, p, 1.0), rotated(p), p);
  return check_done();
}
