// Doubles are turned into integer keys that sort as they do, and back, in an array of integers.
#include "check.h"
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int by_key(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

double ranked(const double *x, int n) {
  uint64_t keys[4], sign = UINT64_C(1) << 63;
  double sorted[4];
  memcpy(keys, x, n * sizeof *x);
  for (int i = 0; i < n; ++i)
    keys[i] ^= -(keys[i] >> 63) | sign;
  qsort(keys, n, sizeof *keys, by_key);
  for (int i = 0; i < n; ++i)
    keys[i] ^= ((keys[i] >> 63) - 1) | sign;
  memcpy(sorted, keys, n * sizeof *x);
  return sorted[0] + 2 * sorted[1] + 3 * sorted[2] + 4 * sorted[3];
}

int main(void) {
  double x[] = {4, -1, 3, 2}, dx[4] = {0};
  __enzyme_autodiff((void *)ranked, enzyme_dup, x, dx, 4);
  for (int i = 0; i < 4; ++i)
    CHECK_FD(dx[i], ranked(x, 4), x[i]);
  return check_done();
}
