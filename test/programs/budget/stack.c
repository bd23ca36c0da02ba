// What fits the function's stack fits its derivatives'.
#include "check.h"

#include <pthread.h>
#include <setjmp.h>

static jmp_buf out;

__attribute__((noinline)) static double descend(double x, int depth) {
  if (depth < 0)
    longjmp(out, 1);
  return depth ? 0.5 * sin(x * descend(x, depth - 1)) + x : x;
}

static double mirrored(double x, int n) {
  double w[n], sum = 0;
  for (int i = 0; i < n; i++)
    w[i] = sin(x + i);
  for (int i = 0; i < n; i++)
    sum += w[i] * w[n - 1 - i];
  return sum / n;
}

static void *check_all(void *unused) {
  double x = 0.7;
  volatile int depth = 150000, n = 800000;
  CHECK_FD(__enzyme_autodiff((void *)descend, x, depth), descend(x, depth), x);
  CHECK_FD(__enzyme_fwddiff((void *)descend, x, 1.0, depth), descend(x, depth), x);
  CHECK_FD(__enzyme_fwddiff((void *)mirrored, x, 1.0, n), mirrored(x, n), x);
  CHECK_FD(__enzyme_autodiff((void *)mirrored, x, n), mirrored(x, n), x);
  return unused;
}

int main(void) {
  // Stacks that were never taken back would exhaust the address space.
  for (volatile int round = 0; round < 400000; round++)
    if (!setjmp(out))
      __enzyme_fwddiff((void *)descend, 0.7, 1.0, -1);
  check_all(NULL);
  pthread_t other;
  pthread_create(&other, NULL, check_all, NULL);
  pthread_join(other, NULL);
  return check_done();
}
