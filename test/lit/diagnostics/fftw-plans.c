// A plan whose shape or arrays are unknown stops the program.
// RUN: %clang -g %s -lfftw3 -o %t
// RUN: not --crash %t 2>&1 | FileCheck %s --check-prefix=UNNAMED
// RUN: not --crash %t split 2>&1 | FileCheck %s --check-prefix=UNSEEN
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

int main(int count, char **arguments) {
  fftw_iodim size = {4, 1, 1};
  double *out = fftw_alloc_real(4);
  fftw_plan plan =
      count > 1 ? fftw_plan_guru_split_dft_r2c(1, &size, 0, NULL, in, out, imaginary, FFTW_ESTIMATE)
                : fftw_plan_r2r_1d(4, in, out, FFTW_DHT, FFTW_ESTIMATE);
  __enzyme_autodiff((void *)transformed, enzyme_const, plan, 1.0);
}
