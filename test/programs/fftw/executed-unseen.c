// A function of another file may execute a plan on active data.
// ERROR: active data may pass through 'run'
// LEVELS: O2
#include "check.h"
#include <fftw3.h>

void run(fftw_plan plan);

static double mean(double x) {
  double in[4] = {x}, out[4];
  fftw_plan plan = fftw_plan_r2r_1d(4, in, out, FFTW_DHT, FFTW_ESTIMATE);
  run(plan); // HERE
  return out[0];
}

double slope(double x) { return __enzyme_autodiff((void *)mean, x); }
