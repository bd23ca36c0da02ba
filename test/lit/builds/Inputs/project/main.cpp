#include <cmath>
#include <cstdio>
#include <kinase/kinase.h>

extern "C" double energy(double), energy_slope(double);

int main() {
#ifdef WITHIN
  double slope = energy_slope(2);
#else
  double slope = __enzyme_autodiff<double>((void *)energy, 2.0);
#endif
  std::printf("slope / exp(2) = %.9f\n", slope / std::exp(2.0));
}
