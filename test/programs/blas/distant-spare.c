// The spare memory that stands for an unneeded output reaches far beyond a gibibyte.
// FLAGS: -lopenblas
// LEVELS: O2
#include "check.h"
#include <cblas.h>
#include <sys/mman.h>

enum { STEP = 1 << 28 };

static void spread(double *y, const double *x) { cblas_dcopy(2, x, 1, y, STEP); }

int main(void) {
  double x[] = {1, 2}, dx[] = {3, 4};
  double *dy = mmap(NULL, (STEP + 1) * sizeof *dy, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  __enzyme_fwddiff((void *)spread, enzyme_dupnoneed, NULL, dy, x, dx);
  CHECK_EQ(dy[STEP], 4);
  return check_done();
}
