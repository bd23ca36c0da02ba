// Plans whose shape or arrays Kinase can't find, in requests whose active data no plan can reach.
// FLAGS: -lfftw3
#include "check.h"
#include <fftw3.h>

enum { N = 4 };

static double weighted(const double *x, fftw_plan plan, const double *spectrum) {
  fftw_execute(plan);
  double sum = 0;
  for (int i = 0; i < N; i++)
    sum += spectrum[i] * x[i] * x[i];
  return sum;
}

__attribute__((noinline)) static void transform(fftw_plan plan, double *in, double *out) {
  fftw_execute_r2r(plan, in, out);
}

static double scaled(double x, fftw_plan plan, double *in, double *out) {
  transform(plan, in, out);
  return out[1] * x * x;
}

static void expect_gradient(const double *x, fftw_plan plan, double *spectrum) {
  double gradient[N] = {0};
  for (int i = 0; i < N; i++)
    spectrum[i] = 0;
  __enzyme_autodiff((void *)weighted, x, gradient, enzyme_const, plan, enzyme_const, spectrum);
  const double hartley[N] = {11, -5, -3, 1};
  for (int i = 0; i < N; i++)
    CHECK_EQ(gradient[i], 2 * hartley[i] * x[i]);
}

int main(void) {
  double x[N] = {1, 2, 3, 4}, *signal = fftw_alloc_real(N), *spectrum = fftw_alloc_real(N);
  fftw_plan seen = fftw_plan_r2r_1d(N, signal, spectrum, FFTW_DHT, FFTW_ESTIMATE);
  // Under a name of its own the planner is as good as in another file.
  extern __typeof__(fftw_plan_r2r_1d) plan_elsewhere __asm__("\001fftw_plan_r2r_1d");
  fftw_plan unseen = plan_elsewhere(N, signal, spectrum, FFTW_DHT, FFTW_ESTIMATE);
  signal[0] = 1, signal[1] = 2, signal[2] = 3, signal[3] = 5;
  expect_gradient(x, seen, spectrum);
  expect_gradient(x, unseen, spectrum);
  spectrum[1] = 0;
  CHECK_EQ(__enzyme_fwddiff((void *)scaled, 3.0, 1.0, enzyme_const, unseen, enzyme_const, signal,
                            enzyme_const, spectrum),
           -30);
  fftw_destroy_plan(seen);
  fftw_destroy_plan(unseen);
  fftw_free(signal);
  fftw_free(spectrum);
  return check_done();
}
