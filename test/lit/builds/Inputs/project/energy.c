#include <kinase/kinase.h>
#include <math.h>

double energy(double x) { return x * x * exp(x); }
double energy_slope(double x) { return __enzyme_autodiff(energy, x); }
