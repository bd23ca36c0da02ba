// A gradient looks for stale pointers among the seeds of `out`, as a union may point into `table`,
// which is copied there. That leaves the tangents of those seeds as they are.
#include "check.h"
#include <string.h>

struct Slot {
  int tag;
  union {
    double value;
    long whole;
    const double *place;
  };
  double read() const { return tag == 0 ? value : tag == 1 ? 0.1 * double(whole) : *place; }
};

static double f(double x, double *out, double *same, const double *table, int n) {
  memmove(out + 1, table, 3 * sizeof(double));
  Slot slot = {0, {table[1] * table[2]}};
  for (int i = 0; i < n; i++) {
    Slot before = slot;
    if (i % 2 == 0)
      slot.tag = 0, slot.value = sin(x);
    else
      slot.tag = 2, slot.place = table + i;
    same[1] += before.read() * table[i];
  }
  return x * x;
}

static double slope(double x, double *out, double *seeds, double *same, double *sameSeeds,
                    const double *table, int n) {
  return __enzyme_autodiff<double>((void *)f, x, out, seeds, same, sameSeeds, enzyme_const, table,
                                   n);
}

__attribute__((noinline)) static double curvature(double **a, double **b, const double *table,
                                                  int n) {
  return __enzyme_fwddiff<double>((void *)slope, 0.3, 1.0, a[0], a[1], a[2], a[3], b[0], b[1], b[2],
                                  b[3], enzyme_const, table, n);
}

int main() {
  const double table[4] = {1, 2, 3, 4};
  double out[4] = {}, tangents[4] = {}, seeds[4] = {0, 0.5}, seedTangents[4] = {0, 3};
  double *arrays[] = {out, tangents, seeds, seedTangents};
  // The gradient is 2 x + seeds[1] * table[1] * cos(x).
  CHECK_EQ(curvature(arrays, arrays, table, 3), 2 - 0.5 * 2 * sin(0.3) + 3 * 2 * cos(0.3));
  return check_done();
}
