// A plan whose shape or arrays are unknown stops the program.
// RUN: %clang -g %s -lfftw3 -o %t
// RUN: not --crash %t 2>&1 | FileCheck %s --check-prefix=UNNAMED
// RUN: not --crash %t split 2>&1 | FileCheck %s --check-prefix=UNSEEN
// RUN: not --crash %t split scratch 2>&1 | FileCheck %s --check-prefix=EXPOSED
// RUN: not --crash %t split handed out 2>&1 | FileCheck %s --check-prefix=EXPOSED
#include <fftw3.h>
#include <kinase/kinase.h>

static double in[4], imaginary[3];

static double transformed(fftw_plan plan, double x) {
  in[0] = x;
  // UNNAMED: kinase: 'fftw_execute' works on an array that the code around it has no pointer to
  // UNSEEN: kinase: 'fftw_execute' is given a plan that Kinase has not seen made
  // UNNAMED-NEXT: in 'transformed' at {{.*}}fftw-plans.c:[[@LINE+1]]
  fftw_execute(plan);
  return in[0];
}

// EXPOSED: kinase: 'fftw_execute' is given a plan that Kinase has not seen made
static double through_scratch(fftw_plan plan, double *scratch, const double *out, double x) {
  scratch[0] = x;
  fftw_execute(plan);
  return out[0];
}

static double of_argument(fftw_plan plan, const double *x, const double *out) {
  fftw_execute(plan);
  return out[0];
}

static void expose(int as_argument) {
  double x[4] = {1}, gradient[4] = {0}, out[3], rest[3];
  fftw_iodim size = {4, 1, 1};
  fftw_plan plan = fftw_plan_guru_split_dft_r2c(1, &size, 0, NULL, x, out, rest, FFTW_ESTIMATE);
  if (as_argument)
    __enzyme_autodiff((void *)of_argument, enzyme_const, plan, x, gradient, enzyme_const, out);
  else
    __enzyme_autodiff((void *)through_scratch, enzyme_const, plan, enzyme_const, x, enzyme_const,
                      out, 1.0);
}

int main(int count, char **arguments) {
  if (count > 2)
    expose(count > 3);
  fftw_iodim size = {4, 1, 1};
  double *out = fftw_alloc_real(4);
  fftw_plan plan =
      count > 1 ? fftw_plan_guru_split_dft_r2c(1, &size, 0, NULL, in, out, imaginary, FFTW_ESTIMATE)
                : fftw_plan_r2r_1d(4, in, out, FFTW_DHT, FFTW_ESTIMATE);
  __enzyme_autodiff((void *)transformed, enzyme_const, plan, 1.0);
}
