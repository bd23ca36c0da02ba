// Output to a stream calls a user's buffer, which updates an active value.
// FLAGS: -g
// ERROR: may run a stream buffer or a manipulator that works on active data
#include "check.h"
#include <ostream>

struct Meter : std::streambuf {
  double cost = 0, rate = 0;
  int overflow(int c) override {
    cost += rate;
    return c;
  }
};

static double charge(double x) {
  Meter meter;
  meter.rate = x * x;
  std::ostream out(&meter); // HERE
  out << "ab";
  return meter.cost + x;
}

int main() {
  CHECK_EQ(__enzyme_autodiff<double>((void *)charge, 1.5), 7);
  return check_done();
}
