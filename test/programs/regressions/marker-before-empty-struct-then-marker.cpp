// A marked empty struct, which the ABI drops, may be followed by another marked parameter.
#include "check.h"
struct Square {
  double operator()(double x) const { return x * x; }
};
static double apply(Square f, double x) { return f(x); }
int main() {
  CHECK_EQ(__enzyme_autodiff<double>((void *)apply, enzyme_const, Square{}, enzyme_out, 3.0), 6);
  return check_done();
}
