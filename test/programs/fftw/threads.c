// The threads of a team share one plan, and one input.
// FLAGS: -lfftw3 -fopenmp
// LEVELS: O2
#include "check.h"
#include <fftw3.h>

enum { N = 32, ROWS = 16 };

static double peaks(fftw_plan plan, double frequency) {
  double signal[N], sum = 0;
  for (int i = 0; i < N; i++)
    signal[i] = sin(frequency * i);
#pragma omp parallel for num_threads(4) reduction(+ : sum)
  for (int row = 0; row < ROWS; row++) {
    double modes[N];
    fftw_execute_r2r(plan, signal, modes);
    sum += modes[row] * modes[row];
  }
  return sum;
}

int main(void) {
  double x = 0.7, in[N], out[N];
  fftw_plan plan = fftw_plan_r2r_1d(N, in, out, FFTW_REDFT10, FFTW_ESTIMATE | FFTW_UNALIGNED);
  CHECK_FD(__enzyme_autodiff((void *)peaks, enzyme_const, plan, x), peaks(plan, x), x);
  CHECK_FD(__enzyme_fwddiff((void *)peaks, enzyme_const, plan, x, 1.0), peaks(plan, x), x);
  return check_done();
}
