// Structs passed and returned by value follow the x86-64 calling convention, in registers or in memory.
#include "check.h"

struct Two {
  double a, b;
};
struct Three {
  double a, b, c;
};

static double small(Two p) { return p.a * p.b * p.b; }
static double large(Three p, double k) { return k * p.a * p.b * p.c; }
static Two small_result(double x) { return {x * x, 5 * x}; }
static Three large_result(double x) { return {x * x, 5 * x, x}; }

int main() {
  Two p = {2, 3};
  Two dp = __enzyme_autodiff<Two>((void *)small, p);
  CHECK_EQ(dp.a, 9), CHECK_EQ(dp.b, 12);
  CHECK_EQ(__enzyme_fwddiff<double>((void *)small, p.a, 1.0, p.b, 10.0), 129);

  Three q = {2, 3, 4}, direction = {1, 0, 10}, dq = {0, 0, 0};
  CHECK_EQ(__enzyme_fwddiff<double>((void *)large, enzyme_dup, q, direction, enzyme_const, 1.0),
           72);
  CHECK_EQ(__enzyme_autodiff<double>((void *)large, enzyme_const, q, 0.5), 24);
  __enzyme_autodiff((void *)large, enzyme_dup, q, &dq, enzyme_const, 1.0);
  CHECK_EQ(dq.a, 12), CHECK_EQ(dq.b, 8), CHECK_EQ(dq.c, 6);

  // In registers, every field of the result is seeded with 1; in memory, a pointer to the seed comes first.
  CHECK_EQ(__enzyme_autodiff<double>((void *)small_result, 3.0), 11);
  Three seed = {1, 10, 100};
  CHECK_EQ(__enzyme_autodiff<double>((void *)large_result, &seed, 3.0), 156);
  CHECK_EQ(seed.b, 0);
  return check_done();
}
