// Reverse mode returns the gradients of active scalars in parameter order, after the primal when asked.
#include "check.h"

struct Two {
  double a, b;
};
struct Three {
  double a, b, c;
};
struct Mixed {
  float a;
  double b;
};

static double f(double x, double y, double z) { return x * y * y + z * z * z; }
static double mixed(float x, double y) { return x * y * y; }
static double emit(const double *x, double *y) {
  *y = *x * *x;
  return 7 * *x;
}

int main() {
  Three all = __enzyme_autodiff<Three>((void *)f, 2.0, 3.0, 4.0);
  CHECK_EQ(all.a, 9), CHECK_EQ(all.b, 12), CHECK_EQ(all.c, 48);
  Two outer =
      __enzyme_autodiff<Two>((void *)f, enzyme_out, 2.0, enzyme_const, 3.0, enzyme_out, 4.0);
  CHECK_EQ(outer.a, 9), CHECK_EQ(outer.b, 48);
  Mixed m = __enzyme_autodiff<Mixed>((void *)mixed, 2.0f, 3.0);
  CHECK_EQ(m.a, 9), CHECK_EQ(m.b, 12);
  Three with =
      __enzyme_autodiff<Three>((void *)f, enzyme_primal_return, 2.0, 3.0, enzyme_const, 4.0);
  CHECK_EQ(with.a, 82), CHECK_EQ(with.b, 9), CHECK_EQ(with.c, 12);

  // A floating result is seeded with 1 on top of the seeds in memory, unless it is marked constant.
  double x = 3, dx = 0, y, dy = 1;
  __enzyme_autodiff((void *)emit, &x, &dx, &y, &dy);
  CHECK_EQ(dx, 13);
  dx = 0, dy = 1;
  double value = __enzyme_autodiff<double>((void *)emit, enzyme_const_return, enzyme_primal_return,
                                           &x, &dx, &y, &dy);
  CHECK_EQ(value, 21), CHECK_EQ(dx, 6);
  return check_done();
}
