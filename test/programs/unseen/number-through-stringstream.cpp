// An active number is written to a string stream, and read back into the result.
// FLAGS: -g
// ERROR: as text or bytes
#include "check.h"
#include <sstream>

static double round_trip(double x) {
  std::stringstream text;
  text.precision(17);
  text << x; // HERE
  double y;
  text >> y;
  return x * y;
}

int main() {
  CHECK_EQ(__enzyme_autodiff<double>((void *)round_trip, 1.5), 3);
  return check_done();
}
