// Memory from a registered allocator gets a zeroed shadow, and every block goes back to its deallocator.
#include "check.h"
#include <stdlib.h>
#include <string.h>

int live[8];
__attribute__((noinline)) void *pool_get(int pool, size_t bytes) {
  live[pool]++;
  return memset(malloc(bytes), 0x40, bytes); // never zero
}
__attribute__((noinline)) void pool_put(void *block, int pool) {
  live[pool]--;
  free(block);
}
// Argument 1 is the size; the deallocator takes the block, then the allocator's argument 0.
void *__enzyme_allocation_like_pool[] = {(void *)pool_get, (void *)1, (void *)"-1,0",
                                         (void *)pool_put};
void *__enzyme_function_like_put[] = {(void *)pool_put, (void *)"free"};

__attribute__((noinline)) static void fill(double *p, double x) { p[0] = x * x, p[1] = 3 * x; }
static double f(double x) {
  double *p = pool_get(7, 2 * sizeof(double));
  fill(p, x);
  double result = p[0] * p[1];
  pool_put(p, 7);
  return result;
}

int main(void) {
  CHECK_EQ(__enzyme_autodiff((void *)f, 2.0), 36);
  CHECK_EQ(live[7], 0);
  return check_done();
}
