// Programs that come close to losing a derivative, and don't.
#include "check.h"
#include <atomic>
#include <cstdlib>

static volatile int chunk = 12, length = 2;

/// The chunks end in the middle of a float.
static double in_chunks(double x) {
  double from[3] = {x, 2 * x, 3 * x}, to[3];
  for (int start = 0, size = chunk; start < 24; start += size)
    for (int i = 0; i < size; i++)
      reinterpret_cast<char *>(to)[start + i] = reinterpret_cast<char *>(from)[start + i];
  return sin(to[1]) + to[0] * to[2];
}

static void probe(double *v) {
  double old = *v;
  *v += 1;
  printf("%g\n", *v * *v);
  *v = old;
}
void *__enzyme_inactivefn_probe = (void *)probe;
static double restored(double x) {
  double v = 2 * x;
  probe(&v);
  return v * v;
}

static void reset(double *v, int n) {
  auto *scratch = static_cast<double *>(malloc(n * sizeof(double)));
  for (int i = 0; i < n; i++)
    scratch[i] = i + 2;
  for (int i = 0; i < n; i++)
    v[i] = scratch[n - 1 - i];
  free(scratch);
}
void *__enzyme_inactivefn_reset = (void *)reset;
static double overwritten(double x) {
  double v[2] = {x, x}, product = v[0] * v[1];
  reset(v, length);
  return product + v[0] * x;
}

static double by_atomic_cursor(double x) {
  double powers[3] = {x, x * x, x * x * x};
  std::atomic<double *> cursor{powers};
  double first = *++cursor;
  return first + *++cursor;
}

static double beside_a_constant_sum(double x, double *sum) {
  *sum = x;
  __atomic_fetch_add(sum, 0.25, __ATOMIC_RELAXED);
  return *sum * x;
}

int main() {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff<double>((void *)in_chunks, x), in_chunks(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)restored, x), restored(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)overwritten, x), overwritten(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)by_atomic_cursor, x), by_atomic_cursor(x), x);
  double sum = 0, seed = 0;
  CHECK_EQ(__enzyme_autodiff<double>((void *)beside_a_constant_sum, x, &sum, &seed), 3.25);
  return check_done();
}
