// Reverse mode with enzyme_width pulls back one seed per direction and groups returned gradients by parameter.
#include "check.h"

extern "C" int enzyme_dupnoneedv;
struct Gradients {
  double dx[2], dy[2];
};

static void map(const double *in, double *out) {
  out[0] = in[0] * in[1];
  out[1] = in[0] + in[1] * in[1];
}
static void scalars(double x, double y, double *out) { *out = x * y * y; }

int main() {
  double in[2] = {2, 3}, out[2], jacobian[2][2] = {}, seeds[2][2] = {{1, 0}, {0, 1}};
  __enzyme_autodiff((void *)map, enzyme_width, 2, enzyme_dupv, sizeof jacobian[0], in,
                    &jacobian[0][0], enzyme_dup, out, seeds[0], seeds[1]);
  CHECK_EQ(jacobian[0][0], 3), CHECK_EQ(jacobian[0][1], 2);
  CHECK_EQ(jacobian[1][0], 1), CHECK_EQ(jacobian[1][1], 6);
  CHECK_EQ(seeds[0][0], 0), CHECK_EQ(seeds[1][1], 0);

#ifndef REFERENCE_ONLY
  double weights[2] = {1, 10};
  Gradients g = __enzyme_autodiff<Gradients>((void *)scalars, enzyme_width, 2, 2.0, 3.0,
                                             enzyme_dupnoneedv, sizeof(double), out, weights);
  CHECK_EQ(g.dx[0], 9), CHECK_EQ(g.dx[1], 90), CHECK_EQ(g.dy[0], 12), CHECK_EQ(g.dy[1], 120);
#endif
  return check_done();
}
