// An interpreter's register holds a double as its bits plus an offset, to leave room for tags.
// FLAGS: -g
// ERROR: integer arithmetic on the bits of an active float
#include "check.h"
#include <stdint.h>
#include <string.h>

static double boxed(double x) {
  double y = x * x;
  uint64_t bits;
  memcpy(&bits, &y, sizeof bits);
  volatile uint64_t box = bits + (UINT64_C(1) << 49); // HERE
  bits = box - (UINT64_C(1) << 49);
  memcpy(&y, &bits, sizeof y);
  return x + y;
}

int main(void) {
  CHECK_EQ(__enzyme_autodiff((void *)boxed, 1.5), 4);
  return check_done();
}
