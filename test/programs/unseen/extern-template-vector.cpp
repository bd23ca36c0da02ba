// The members of std::vector<double> are instantiated in another file, so a copy has no body here.
// FLAGS: -g
// ERROR: active data passes through 'std::vector::
// In libc++ this code is in the headers, and is differentiated.
// FLAGS: -stdlib=libstdc++
#include "check.h"
#include <vector>

extern template class std::vector<double>;

double copied(double x) {
  std::vector<double> squares(3, x * x), copy(3); // HERE
  copy = squares;                                 // HERE
  return copy[1] + x;
}

int main() { return __enzyme_autodiff<double>((void *)copied, 1.5) == 0; }
