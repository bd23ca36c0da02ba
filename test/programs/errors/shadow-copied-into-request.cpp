// A std::vector's shadow is passed by value, so the gradient could only land in a temporary.
// FLAGS: -g
// ERROR: is passed by value, so its gradient would be lost
#include "check.h"
#include <vector>

double product(const std::vector<double> &x) { return x[0] * x[1]; }

void gradient(std::vector<double> &x, std::vector<double> &dx) {
  __enzyme_autodiff((void *)product, enzyme_dup, x, dx); // HERE
}
