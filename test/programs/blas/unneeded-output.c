// An output that the caller does not need may be null, also where a routine writes parts of it.
// FLAGS: -lopenblas
#include "check.h"
#include <cblas.h>

static void products(double *y, const double *a, const double *x, int count) {
  for (int i = 0; i < count; i++)
    cblas_dgemv(CblasRowMajor, CblasNoTrans, 2, 2, 1, a, 2, x + 2 * i, 1, 0, y + 2 * i, 1);
}

int main(void) {
  double a[4] = {1, 2, 3, 4}, x[4] = {5, 6, 7, 8}, dx[4] = {0}, dy[4] = {1, 0, 0, 1};
  __enzyme_autodiff(products, enzyme_dupnoneed, NULL, dy, enzyme_const, a, x, dx, 2);
  for (int i = 0; i < 4; i++)
    CHECK_EQ(dx[i], a[i]);
  __enzyme_fwddiff(products, enzyme_dupnoneed, NULL, dy, enzyme_const, a, x, dx, 2);
  CHECK_EQ(dy[0], 5);
  CHECK_EQ(dy[3], 25);
  return check_done();
}
