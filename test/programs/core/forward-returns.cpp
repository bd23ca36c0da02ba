// Forward mode returns the result's tangent, after the primal when asked, for scalars, structs and pointers.
#include "check.h"

struct Two {
  double a, b;
};
struct Three {
  double a, b, c;
};
template <class T> struct Both {
  T value, tangent;
};

static double cube(double x) { return x * x * x; }
static Two in_registers(double x) { return {x * x, 5 * x}; }
static Three in_memory(double x) { return {x * x, 5 * x, 1 / x}; }
static double *square_into_next(double *p) {
  p[1] = p[0] * p[0];
  return p + 1;
}

int main() {
  CHECK_EQ(__enzyme_fwddiff<double>((void *)cube, 2.0, 0.5), 6);
  CHECK_EQ(__enzyme_fwddiff<double>((void *)cube, enzyme_const, 2.0), 0);
  auto c = __enzyme_fwddiff<Both<double>>((void *)cube, enzyme_primal_return, 2.0, 0.5);
  CHECK_EQ(c.value, 8), CHECK_EQ(c.tangent, 6);
  CHECK_EQ(
      __enzyme_fwddiff<double>((void *)cube, enzyme_const_return, enzyme_primal_return, 2.0, 1.0),
      8);

  Two r = __enzyme_fwddiff<Two>((void *)in_registers, 2.0, 1.0);
  CHECK_EQ(r.a, 4), CHECK_EQ(r.b, 5);
  auto rr = __enzyme_fwddiff<Both<Two>>((void *)in_registers, enzyme_primal_return, 3.0, 1.0);
  CHECK_EQ(rr.value.b, 15), CHECK_EQ(rr.tangent.a, 6);
  Three m = __enzyme_fwddiff<Three>((void *)in_memory, 2.0, 1.0);
  CHECK_EQ(m.a, 4), CHECK_EQ(m.b, 5), CHECK_EQ(m.c, -0.25);
  auto mm = __enzyme_fwddiff<Both<Three>>((void *)in_memory, enzyme_primal_return, 2.0, 1.0);
  CHECK_EQ(mm.value.c, 0.5), CHECK_EQ(mm.tangent.c, -0.25);

  double p[2] = {3, 0}, dp[2] = {1, 0};
  CHECK_EQ(__enzyme_fwddiff<double *>((void *)square_into_next, p, dp) == dp + 1, 1);
  CHECK_EQ(dp[1], 6);
  return check_done();
}
