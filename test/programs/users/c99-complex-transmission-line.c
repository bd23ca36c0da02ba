// A lossy transmission line in C99 complex arithmetic, with the functions of <complex.h>.
#include "check.h"
#include <complex.h>

static double complex input_impedance(double complex line, double complex load,
                                      double complex phase) {
  double complex t = ctanh(phase);
  return line * (load + line * t) / (line + load * t);
}

// p: resistance, inductance and capacitance per length, and the length.
double mismatch(const double *p) {
  double total = 0;
  for (int k = 1; k <= 3; k++) {
    double omega = 0.7 * k;
    double complex series = p[0] + I * omega * p[1], shunt = 0.02 + I * omega * p[2];
    double complex line = csqrt(series / shunt), phase = csqrt(series * shunt) * p[3];
    double complex load = 1.5 * cpow(I * omega, -0.3 * p[2]);
    double complex seen = input_impedance(line, load, phase);
    double complex reflection = (seen - conj(line)) / (seen + line);
    double complex through = cexp(-phase) / (ccosh(phase) + line / load * csinh(phase));
    total += cabs(reflection) + 0.1 * carg(seen) + creal(clog(through));
    total += 0.05 * cimag(csin(reflection) * ccos(through) + catan(reflection) + casinh(through));
  }
  return total;
}

int main(void) {
  double p[] = {0.1, 1.2, 0.8, 0.9}, gradient[4] = {0};
  __enzyme_autodiff((void *)mismatch, enzyme_dup, p, gradient);
  for (int i = 0; i < 4; ++i) {
    double direction[4] = {0};
    direction[i] = 1;
    double slope = __enzyme_fwddiff((void *)mismatch, enzyme_dup, p, direction);
    CHECK_FD(gradient[i], mismatch(p), p[i]);
    CHECK_FD(slope, mismatch(p), p[i]);
  }
  return check_done();
}
