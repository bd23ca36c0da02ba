// An unneeded output that is also the input keeps the stores that are read back through the input.
#include "check.h"
void f(const double *in, double *out, int n) {
  for (int i = 1; i < n; i++)
    out[i] = in[i] * in[i - 1];
}
int main(void) {
  double x[3] = {2, 3, 4}, dx[3] = {0, 0, 1};
  __enzyme_autodiff(f, enzyme_dup, x, dx, enzyme_dupnoneed, x, dx, 3);
  CHECK_EQ(dx[0], 12);
  CHECK_EQ(dx[1], 8);
  CHECK_EQ(dx[2], 6);
  return check_done();
}
