// After its first run, a gradient with a tape of many megabytes calls no allocator.
// TAPED: snapshots are allocated anew
#include "check.h"
#include <stdlib.h>

static volatile size_t calls, bytes;

// A sanitizer has its own allocator, and reports to a hook.
#if __has_feature(address_sanitizer)
void __sanitizer_malloc_hook(const volatile void *block, size_t size) { calls++, bytes += size; }
#else
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_memalign(size_t, size_t);

static void *counted(void *block, size_t size) { return calls++, bytes += size, block; }
void *malloc(size_t size) { return counted(__libc_malloc(size), size); }
void *calloc(size_t count, size_t size) {
  return counted(__libc_calloc(count, size), count * size);
}
void *aligned_alloc(size_t to, size_t size) { return counted(__libc_memalign(to, size), size); }
#endif

enum { STEPS = 500000 };

// Random numbers are drawn once, so they have to be saved.
static double draw(void) { return 1 + 1e-3 * (drand48() - 0.5); }

static double counted_walk(double x, int steps) {
  for (int i = 0; i < steps; i++)
    x *= draw();
  return x;
}

static double open_ended_walk(double x, int steps) {
  for (double time = 0; time < steps; time += draw())
    x *= draw();
  return x;
}

static double walks(double x, int steps) { return open_ended_walk(counted_walk(x, steps), steps); }

int main(void) {
  volatile int steps = STEPS;
  for (int run = 0; run < 5; run++) {
    srand48(1);
    double factor = walks(1, steps);
    srand48(1);
    calls = bytes = 0;
    double slope = __enzyme_autodiff((void *)walks, 2.0, steps);
    size_t calls_made = calls, bytes_taken = bytes;
    CHECK_NEAR(slope, factor, 1e-9);
    if (run == 0)
      CHECK_EQ(bytes_taken >= 2 * STEPS * sizeof(double), 1);
    else
      CHECK_EQ(calls_made, 0);
  }
  return check_done();
}
