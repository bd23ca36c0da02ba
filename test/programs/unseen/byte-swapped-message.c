// A double is packed into a message in network byte order, and unpacked again.
#include "check.h"
#include <stdint.h>
#include <string.h>

__attribute__((noinline)) static void pack(uint64_t *message, double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  *message = __builtin_bswap64(bits);
}

static double round_trip(double x) {
  uint64_t message;
  pack(&message, x * x);
  uint64_t bits = __builtin_bswap64(message);
  double y;
  memcpy(&y, &bits, sizeof y);
  return x + y;
}

int main(void) {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff((void *)round_trip, x), round_trip(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)round_trip, x, 1.0), round_trip(x), x);
  return check_done();
}
