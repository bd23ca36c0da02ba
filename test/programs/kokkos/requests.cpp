// Temporary views under nested and split requests, and at a width.
// FLAGS: -isystem /usr/include/trilinos -ltrilinos_kokkoscore
#include "views.h"

struct Recorded {
  void *tape;
  double value;
};

Recorded __enzyme_augmentfwd(void *, ...);
double __enzyme_reverse(void *, ...);

double quintic(double x) {
  Vector powers("powers", 4);
  Kokkos::parallel_for(4, KOKKOS_LAMBDA(int i) { powers(i) = pow(x, i); });
  Vector kept = powers;
  powers = Vector();
  return kept(2) * kept(3);
}

double reverse(double x) { return __enzyme_autodiff<double>((void *)quintic, x); }
double forward(double x) { return __enzyme_fwddiff<double>((void *)quintic, x, 1.0); }

struct Pair {
  double first, second;
};

void check_all(double x) {
  CHECK_EQ(__enzyme_fwddiff<double>((void *)reverse, x, 1.0), 20 * pow(x, 3));
  CHECK_EQ(__enzyme_fwddiff<double>((void *)forward, x, 1.0), 20 * pow(x, 3));
  CHECK_EQ(__enzyme_autodiff<double>((void *)reverse, x), 20 * pow(x, 3));
  CHECK_EQ(__enzyme_autodiff<double>((void *)forward, x), 20 * pow(x, 3));
  auto lanes = __enzyme_fwddiff<Pair>((void *)quintic, enzyme_width, 2, x, 1.0, 3.0);
  CHECK_EQ(lanes.first, 5 * pow(x, 4));
  CHECK_EQ(lanes.second, 15 * pow(x, 4));
  Recorded first = __enzyme_augmentfwd((void *)quintic, x);
  CHECK_EQ(__enzyme_reverse((void *)quintic, x, 2.0, first.tape), 10 * pow(x, 4));
}

int main() {
  Kokkos::ScopeGuard guard;
  check_no_leak([] { check_all(0.9); });
  return check_done();
}
