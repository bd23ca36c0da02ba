// A function that only copies doubles with memcpy has a gradient, also when the request is in a helper.
#include "check.h"
#include <stdlib.h>
#include <string.h>
void g(const double *in, double *out, int n) { memcpy(out, in, n * sizeof *in); }
void run(double *x, double *dx, double *y, double *dy, int n) {
  __enzyme_autodiff(g, x, dx, y, dy, n);
}
int main(void) {
  double x[2] = {1, 2}, dx[2] = {1, 1}, y[2], dy[2] = {3, 4};
  run(x, dx, y, dy, 2);
  CHECK_EQ(dx[1], 5);
  return check_done();
}
