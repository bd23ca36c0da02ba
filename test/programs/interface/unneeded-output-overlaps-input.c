// A recurrence writes its output one element ahead of its input, and the output is marked as not needed.
#include "check.h"

static void step(const double *in, double *out, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * in[i];
}

__attribute__((noinline)) void gradient(double *in, double *din, double *out, double *dout, int n) {
  __enzyme_autodiff((void *)step, enzyme_dup, in, din, enzyme_dupnoneed, out, dout, n);
}

struct Arrays {
  double *in, *out;
};

static void step_both(struct Arrays *a, int n) { step(a->in, a->out, n); }

__attribute__((noinline)) void tangent(double *in, double *din, double *out, double *dout, int n) {
  __enzyme_fwddiff((void *)step, enzyme_dup, in, din, enzyme_dupnoneed, out, dout, n);
}

int main(void) {
  double u[3] = {1.5, 0, 0}, du[3] = {0, 0, 1};
  gradient(u, du, u + 1, du + 1, 2);
  CHECK_EQ(du[0], 4 * 1.5 * 1.5 * 1.5);

  double v[3] = {1.5, 0, 0}, dv[3] = {1, 0, 0};
  tangent(v, dv, v + 1, dv + 1, 2);
  CHECK_EQ(dv[2], 4 * 1.5 * 1.5 * 1.5);

  double w[3] = {1.5, 0, 0}, dw[3] = {0, 0, 1};
  struct Arrays a = {w, w + 1}, da = {dw, dw + 1};
  __enzyme_autodiff((void *)step_both, enzyme_dupnoneed, &a, &da, 2);
  CHECK_EQ(dw[0], 4 * 1.5 * 1.5 * 1.5);

  // The output may turn out to be null.
  double x[2] = {2, 3}, dx[2] = {0}, seeds[2] = {1, 1};
  gradient(x, dx, NULL, seeds, 2);
  CHECK_EQ(dx[1], 6);
  tangent(x, dx, NULL, seeds, 2);
  CHECK_EQ(seeds[1], 36);
  return check_done();
}
