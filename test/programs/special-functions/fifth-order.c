// The kernels of special functions go up to fourth derivatives.
// FLAGS: -g
// ERROR: a special function is differentiated more than four times
#include "check.h"

double gsl_sf_bessel_I0(double);

double d0(double x) { return gsl_sf_bessel_I0(x); } // HERE
double d1(double x) { return __enzyme_fwddiff((void *)d0, x, 1.0); }
double d2(double x) { return __enzyme_fwddiff((void *)d1, x, 1.0); }
double d3(double x) { return __enzyme_fwddiff((void *)d2, x, 1.0); }
double d4(double x) { return __enzyme_fwddiff((void *)d3, x, 1.0); }
double d5(double x) { return __enzyme_fwddiff((void *)d4, x, 1.0); }
