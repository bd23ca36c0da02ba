// What valloc promises about alignment, and calloc, reallocarray and posix_memalign about failure.
#define _GNU_SOURCE
#include "check.h"
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

volatile size_t too_many = ((size_t)1 << 61) + 4, not_a_power_of_two = 24, slot = 2;

double on_a_page(double x) {
  double *p = valloc(4 * sizeof *p);
  p[slot] = x;
  double result = p[slot] * x * ((uintptr_t)p % 4096 == 0 ? 1 : 100);
  free(p);
  return result;
}

double count_overflows(double x) {
  double *p = calloc(too_many, sizeof *p);
  if (!p)
    return x * x;
  p[slot] = x;
  double result = 100 * p[slot];
  free(p);
  return result;
}

double growth_overflows(double x) {
  double *p = malloc(4 * sizeof *p);
  p[slot] = x;
  double *grown = reallocarray(p, too_many, sizeof *p);
  double result = grown ? 100 * x : p[slot] * x;
  free(grown ? grown : p);
  return result;
}

double bad_alignment(double x) {
  double own = 0;
  void *p = &own;
  if (posix_memalign(&p, not_a_power_of_two, 64) == EINVAL && p == &own)
    return x * x;
  return 100 * x;
}

double aligned(double x) {
  double *p;
  if (posix_memalign((void **)&p, 256, 4 * sizeof *p))
    return 0;
  p[slot] = x;
  double result = p[slot] * x * ((uintptr_t)p % 256 == 0 ? 1 : 100);
  free(p);
  return result;
}

double too_large(double x) {
  double *p = malloc(too_many / 4);
  if (!p)
    return x * x;
  p[slot] = x;
  double result = 100 * p[slot];
  free(p);
  return result;
}

#define CHECK_SQUARE(f)                                                                            \
  CHECK_EQ(__enzyme_autodiff((void *)f, x), 2 * x),                                                \
      CHECK_EQ(__enzyme_fwddiff((void *)f, x, 1.0), 2 * x)

int main(void) {
  double x = 1.5;
  CHECK_SQUARE(on_a_page), CHECK_SQUARE(count_overflows), CHECK_SQUARE(growth_overflows);
  CHECK_SQUARE(bad_alignment), CHECK_SQUARE(aligned), CHECK_SQUARE(too_large);
  return check_done();
}
