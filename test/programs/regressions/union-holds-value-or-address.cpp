// A tagged union in a local holds a value or an address, and is copied and passed by value.
#include "check.h"
#include <initializer_list>

struct Slot {
  int tag;
  union {
    double value;
    long whole;
    const double *place;
  };
};

__attribute__((noinline)) static double read(Slot s) {
  return s.tag == 0 ? s.value : s.tag == 1 ? 0.1 * s.whole : *s.place;
}

static double f(double s, const double *q, int n) {
  Slot slot;
  slot.tag = 0, slot.value = sin(s);
  double sum = 0;
  for (int i = 0; i < n; i++) {
    Slot before = slot;
    if (s > 0)
      slot.tag = 0, slot.value = cos(s);
    else
      slot.tag = 2, slot.place = q + i;
    sum += s * read(before);
  }
  return sum + 0.5 * read(slot);
}

int main() {
  for (double s : {0.5, -0.5}) {
    double q[3] = {1, 2, 3}, dq[3] = {}, still[3] = {};
    CHECK_FD(__enzyme_fwddiff<double>((void *)f, s, 1.0, q, still, 3), f(s, q, 3), s);
    CHECK_FD(__enzyme_autodiff<double>((void *)f, s, q, dq, 3), f(s, q, 3), s);
    CHECK_FD(dq[1], f(s, q, 3), q[1]);
  }
  return check_done();
}
