// Transforms of C's complex numbers, of short members, and in each term of a sum.
// FLAGS: -lfftw3 -lfftw3f
#include "check.h"
#include <complex.h>
#include <fftw3.h>

enum { SHORT = 4, N = 24 };

static struct {
  int calls;
  double in[SHORT];
  fftw_plan plan;
  fftw_complex out[SHORT];
} small;

static double of_short_members(double x) {
  for (int i = 0; i < SHORT; i++)
    small.in[i] = exp(x * i);
  fftw_execute(small.plan);
  small.calls++;
  return cabs(small.out[1]);
}

static float complex *wave;
static fftwf_plan there, back;

// The split-step method for Schrödinger's equation.
static float evolved(float x) {
  for (int i = 0; i < N; i++)
    wave[i] = 1 / coshf(x * (i - N / 2));
  for (int step = 0; step < 3; step++) {
    fftwf_execute(there);
    for (int k = 0; k < N; k++)
      wave[k] *= cexpf(-0.01F * I * k * (N - k)) / N;
    fftwf_execute(back);
  }
  return crealf(wave[N / 2]);
}

static double evolved_in_double(double x) {
  double complex u[N];
  fftw_plan forward = fftw_plan_dft_1d(N, u, u, FFTW_FORWARD, FFTW_ESTIMATE);
  fftw_plan backward = fftw_plan_dft_1d(N, u, u, FFTW_BACKWARD, FFTW_ESTIMATE);
  for (int i = 0; i < N; i++)
    u[i] = 1 / cosh(x * (i - N / 2));
  for (int step = 0; step < 3; step++) {
    fftw_execute(forward);
    for (int k = 0; k < N; k++)
      u[k] *= cexp(-0.01 * I * k * (N - k)) / N;
    fftw_execute(backward);
  }
  fftw_destroy_plan(forward);
  fftw_destroy_plan(backward);
  return creal(u[N / 2]);
}

static double term(int n, double x) {
  double *in = fftw_alloc_real(n), *out = fftw_alloc_real(n);
  fftw_plan plan = fftw_plan_r2r_1d(n, in, out, FFTW_RODFT00, FFTW_MEASURE);
  for (int i = 0; i < n; i++)
    in[i] = sin(x * i);
  fftw_execute(plan);
  double result = out[1] * out[1];
  fftw_destroy_plan(plan);
  fftw_free(in);
  fftw_free(out);
  return result;
}

static double of_terms(int count, double x) {
  double sum = 0;
  for (int n = 2; n < count; n++)
    sum += term(n, x);
  fftw_cleanup();
  return log(sum);
}

float __enzyme_autodiff_float(void *, ...);

int main(void) {
  double x = 0.4;
  small.plan = fftw_plan_dft_r2c_1d(SHORT, small.in, small.out, FFTW_ESTIMATE);
  wave = fftwf_alloc_complex(N);
  there = fftwf_plan_dft_1d(N, wave, wave, FFTW_FORWARD, FFTW_ESTIMATE);
  back = fftwf_plan_dft_1d(N, wave, wave, FFTW_BACKWARD, FFTW_ESTIMATE);
  CHECK_FD(__enzyme_autodiff((void *)of_short_members, x), of_short_members(x), x);
  double slope = __enzyme_fwddiff((void *)evolved_in_double, x, 1.0);
  CHECK_FD(slope, evolved_in_double(x), x);
  CHECK_NEAR(__enzyme_autodiff_float((void *)evolved, x), slope, 1e-5);
  CHECK_FD(__enzyme_autodiff((void *)of_terms, 6, x), of_terms(6, x), x);
  return check_done();
}
