// The threads of a region call BLAS on operands that they share.
// FLAGS: -fopenmp -lopenblas
// LEVELS: O2
#include "teams.h"

#include <cblas.h>

CASE(rows) {
  double y[N];
#pragma omp parallel for
  for (int i = 0; i < n; i += 4) {
    cblas_dgemv(CblasRowMajor, CblasNoTrans, 4, 6, x[0], x, 6, x + i / 2, 1, 0, y + i, 1);
    y[i] += x[i] * cblas_ddot(n, x, 1, x, 1) / n;
  }
  return weighed(y, n);
}

int main(void) {
  CHECK_TEAMS(rows);
  return check_done();
}
