// Roots and fixed points, from solvers that have no derivative of their own, to the third order.
#include "check.h"
#include <kinase/solvers.h>

struct orbit {
  double eccentricity, anomaly;
};

static void kepler(int n, const double *x, double *y, void *data) {
  const struct orbit *o = data;
  *y = *x - o->eccentricity * sin(*x) - o->anomaly;
}

static int solver_calls;

static int bisect(int n, double *x, void *data) {
  double low = -4, high = 4, y;
  for (int i = 0; i < 60; i++) {
    *x = (low + high) / 2;
    kepler(1, x, &y, data);
    *(y < 0 ? &low : &high) = *x;
  }
  solver_calls++;
  return 0;
}

static double position(double eccentricity) {
  struct orbit o = {eccentricity, 1 + eccentricity * eccentricity};
  double x;
  kinase_root(1, &x, kepler, bisect, &o);
  return cos(x);
}

static double slope(double e) { return __enzyme_autodiff((void *)position, e); }
static double tangent(double e) { return __enzyme_fwddiff((void *)position, e, 1.0); }
static double curvature(double e) { return __enzyme_fwddiff((void *)slope, e, 1.0); }

// A map of three unknowns whose parameter is in a global, beside its scratch.
static struct {
  double gain, scratch[3];
} network;

static void recur(int n, const double *x, double *y, void *unused) {
  for (int i = 0; i < n; i++)
    network.scratch[i] = network.gain * x[(i + 1) % n] - 0.2 * x[i] + i;
  for (int i = 0; i < n; i++)
    y[i] = tanh(network.scratch[i]);
}

static int iterate(int n, double *x, void *unused) {
  double y[3];
  for (int step = 0; step < 200; step++) {
    recur(n, x, y, NULL);
    for (int i = 0; i < n; i++)
      x[i] = y[i];
  }
  return 0;
}

// Each call starts from the last solution.
static double equilibrium(double gain) {
  static double x[3];
  double sum = 0;
  for (int step = 1; step <= 3; step++) {
    network.gain = gain / step;
    kinase_fixed_point(3, x, recur, iterate, NULL);
    sum += x[0] * x[1];
  }
  return sum;
}

// An equation that solves another.
static void outer(int n, const double *x, double *y, void *data) {
  *y = *x + position(*x * *(double *)data) / 4 - 0.5;
}

static int relax_outer(int n, double *x, void *data) {
  for (double y, step = 0; step < 60; step++)
    outer(n, x, &y, data), *x -= y;
  return 0;
}

static double two_levels(double p) {
  double x = p;
  kinase_root(1, &x, outer, relax_outer, &p, .tolerance = 1e-8);
  return x;
}

static int give_up(int n, double *x, void *data) { return *x = NAN, 3; }

static double solved_by(kinase_function *equation, kinase_solver *first, double e) {
  struct orbit o = {e, 1};
  double x = 0;
  if (kinase_root(1, &x, equation, first, &o))
    kinase_root(1, &x, equation, bisect, &o);
  return x;
}

static double retried(double e) { return solved_by(kepler, give_up, e); }

static int stay(int n, double *x, void *data) { return 1; }

static double failure_ignored(double e) {
  struct orbit o = {e, 1};
  double x = 1;
  kinase_root(1, &x, kepler, stay, &o);
  return x;
}

#define CHECK_BOTH(f)                                                                              \
  do {                                                                                             \
    CHECK_FD(__enzyme_autodiff((void *)f, e), f(e), e);                                            \
    CHECK_FD(__enzyme_fwddiff((void *)f, e, 1.0), f(e), e);                                        \
  } while (0)

struct pair {
  double value, slope;
} __enzyme_autodiff_pair(void *, ...), __enzyme_fwddiff_pair(void *, ...);

int main(void) {
  double e = 0.3;
  struct pair both = __enzyme_autodiff_pair((void *)position, enzyme_primal_return, e);
  CHECK_EQ(solver_calls, 1);
  CHECK_NEAR(both.value, position(e), 0);
  CHECK_BOTH(position);
  CHECK_BOTH(slope);
  CHECK_BOTH(tangent);
  CHECK_FD(__enzyme_fwddiff((void *)curvature, e, 1.0), curvature(e), e);
  CHECK_BOTH(equilibrium);
  CHECK_BOTH(two_levels);
  CHECK_BOTH(retried);
  CHECK_EQ(isnan(__enzyme_autodiff((void *)failure_ignored, e)) != 0, 1);
  CHECK_EQ(isnan(__enzyme_fwddiff((void *)failure_ignored, e, 1.0)) != 0, 1);
  struct pair lanes = __enzyme_fwddiff_pair((void *)slope, enzyme_width, 2, e, 1.0, 2.0);
  CHECK_EQ(lanes.slope, 2 * curvature(e));
  lanes = __enzyme_autodiff_pair((void *)position, enzyme_width, 2, e);
  CHECK_EQ(lanes.slope, both.slope);
  return check_done();
}
