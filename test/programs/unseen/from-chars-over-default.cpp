// A computed default that std::from_chars replaces with a number from a setting.
// FLAGS: -g
// ERROR: 'std::from_chars' reads input over active data
// In libc++ this code is in the headers, and is differentiated.
// FLAGS: -stdlib=libstdc++
#include "check.h"
#include <charconv>
#include <cstring>

const char *setting = "0.25";

double damped(double x) {
  double damping = 2 * x;
  std::from_chars(setting, setting + std::strlen(setting), damping); // HERE
  return damping * x;
}

int main() {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff<double>((void *)damped, x), damped(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)damped, x, 1.0), damped(x), x);
  return check_done();
}
