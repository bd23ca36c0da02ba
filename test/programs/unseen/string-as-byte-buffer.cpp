// A std::string serves as a buffer of bytes, and a double is copied in and out with memcpy.
// FLAGS: -g
// ERROR: as text or bytes
#include "check.h"
#include <cstring>
#include <string>

static double buffered(double x) {
  std::string buffer(64, 0);
  double square = x * x, restored;
  std::memcpy(&buffer[0], &square, sizeof square); // HERE
  std::memcpy(&restored, buffer.data(), sizeof restored);
  return restored + x;
}

int main() {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff<double>((void *)buffered, x), buffered(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)buffered, x, 1.0), buffered(x), x);
  return check_done();
}
