// Doubles travel as two words: out of a loop's way, with a known sign, and through a static buffer.
#include "check.h"
#include <stdint.h>
#include <string.h>

static volatile int count = 3;

static double joined(uint32_t low, uint32_t high) {
  uint64_t bits = low | (uint64_t)high << 32;
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static double relayed(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return joined(bits, bits >> 32);
}

static double hoisted(double x) {
  double sum = 0;
  for (int i = 0; i < count; i++) {
    double square = x * x, other = sin(i);
    uint32_t halves[2];
    memcpy(halves, &square, sizeof halves);
    memcpy(&other, &halves[0], 4);
    memcpy((char *)&other + 4, &halves[1], 4);
    sum += other * cos(i);
  }
  return sum;
}

static double positive(double x) { return exp(relayed(fabs(sin(x)))); }
static double positive_slope(double x) { return __enzyme_autodiff((void *)positive, x); }

/// Each iteration has the same adjoint, so the outer derivative finds its halves before the loop.
static double summed(double x) {
  double sum = 0;
  for (int i = 0, n = count; i < n; i++)
    sum += relayed(x * i);
  return sum * sin(x);
}
static double summed_slope(double x) { return __enzyme_autodiff((void *)summed, x); }

static uint64_t payloads[2];
__attribute__((noinline)) static void hold(uint64_t *to, const double *from) {
  for (int i = 0; i < count - 1; i++)
    memcpy(&to[i], &from[i], sizeof *from);
}
static double logged(double x, double *trace) {
  *trace = x;
  double sent[2] = {x * x, sin(x)}, back;
  hold(payloads, sent);
  memcpy(&back, &payloads[count - 2], sizeof back);
  return back * x;
}

int main(void) {
  double x = 0.7, trace;
  CHECK_FD(__enzyme_autodiff((void *)hoisted, x), hoisted(x), x);
  double second = __enzyme_fwddiff((void *)positive_slope, x, 1.0);
  CHECK_EQ(second, exp(sin(x)) * (cos(x) * cos(x) - sin(x)));
  CHECK_EQ(__enzyme_fwddiff((void *)summed_slope, x, 1.0), 6 * cos(x) - 3 * x * sin(x));
  CHECK_FD(__enzyme_autodiff((void *)logged, x, enzyme_const, &trace), logged(x, &trace), x);
  return check_done();
}
