// A loop learns that its compare-and-swap succeeded from the value that it gets back.
// FLAGS: -fopenmp
#include "check.h"
#include <stdbool.h>
#include <string.h>

static long swap_if(long *place, long expected, long desired) {
  __atomic_compare_exchange(place, &expected, &desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

static void multiply(double *place, double factor) {
  long assumed = 0, found = 0, desired = 0;
  memcpy(&found, place, sizeof found);
  do {
    double product = 0;
    assumed = found;
    memcpy(&product, &assumed, sizeof product);
    product *= factor;
    memcpy(&desired, &product, sizeof desired);
    found = swap_if((long *)place, assumed, desired);
  } while (found != assumed);
}

enum { N = 12 };

double product(const double *x) {
  double result = 1;
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < N; i++)
    multiply(&result, x[i]);
  return result;
}

int main(void) {
  double x[N], dx[N] = {0}, direction[N] = {1}, all = 1;
  for (int i = 0; i < N; i++)
    all *= x[i] = 0.6 + 0.1 * i;
  __enzyme_autodiff((void *)product, x, dx);
  for (int i = 0; i < N; i++)
    CHECK_EQ(dx[i], all / x[i]);
  CHECK_EQ(__enzyme_fwddiff((void *)product, x, direction), all / x[0]);
  return check_done();
}
