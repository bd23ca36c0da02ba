// A float travels in the upper half of an integer register, beside a char.
#include "check.h"

typedef struct {
  char tag;
  float pair[2];
} Record;

static Record step(Record r, int j) {
  r.pair[1] = 0.5f * r.pair[1] + r.tag * r.pair[j & 1];
  return r;
}

static double f(double a, int steps, int j) {
  Record r = {2, {a, 0.25 * a}};
  for (int i = 0; i < steps; i++)
    r = step(r, j);
  return r.pair[j & 1] + r.pair[1];
}

int main(void) {
  // The function is linear.
  for (int j = 0; j < 2; j++) {
    CHECK_NEAR(__enzyme_fwddiff((void *)f, 0.5, 1.0, 2, j), f(1, 2, j), 1e-6);
    CHECK_NEAR(__enzyme_autodiff((void *)f, 0.5, 2, j), f(1, 2, j), 1e-6);
  }
  return check_done();
}
