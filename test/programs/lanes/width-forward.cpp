// Forward mode with enzyme_width takes one tangent per direction, listed or strided, and returns one per direction.
#include "check.h"

struct Two {
  double lane[2];
};
struct Three {
  double a, b, c;
};

static double f(double x, double y) { return x * y * y; }
static void polar(const double *in, double *out) {
  out[0] = in[0] * cos(in[1]);
  out[1] = in[0] * sin(in[1]);
}

int main() {
  Two g = __enzyme_fwddiff<Two>((void *)f, enzyme_width, 2, 2.0, 1.0, 0.0, 3.0, 0.0, 1.0);
  CHECK_EQ(g.lane[0], 9), CHECK_EQ(g.lane[1], 12);
  Three t = __enzyme_fwddiff<Three>((void *)f, enzyme_width, 3, enzyme_dup, 2.0, 1.0, 2.0, 3.0,
                                    enzyme_const, 3.0);
  CHECK_EQ(t.a, 9), CHECK_EQ(t.b, 18), CHECK_EQ(t.c, 27);
  t = __enzyme_fwddiff<Three>((void *)f, enzyme_width, 2, enzyme_primal_return, 2.0, 1.0, 0.0, 3.0,
                              0.0, 1.0);
  CHECK_EQ(t.a, 18), CHECK_EQ(t.b, 9), CHECK_EQ(t.c, 12);

  // The stride is in bytes and need not be a constant.
  volatile long stride = 3 * sizeof(double);
  double in[2] = {2, 0.5}, seeds[2][3] = {{1, 0, 99}, {0, 1, 99}}, out[2], by_radius[2],
         by_angle[2];
  __enzyme_fwddiff((void *)polar, enzyme_width, 2, enzyme_dupv, stride, in, &seeds[0][0],
                   enzyme_dup, out, by_radius, by_angle);
  CHECK_EQ(by_radius[0], cos(0.5)), CHECK_EQ(by_radius[1], sin(0.5));
  CHECK_EQ(by_angle[0], -2 * sin(0.5)), CHECK_EQ(by_angle[1], 2 * cos(0.5));
  return check_done();
}
