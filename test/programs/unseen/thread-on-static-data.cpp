// A worker thread that reads and writes static variables.
#include "check.h"
#include <thread>

static double input, output;

double squared(double x) {
  input = x;
  std::thread worker([] { output = input * input; });
  worker.join();
  return output + x;
}

int main() {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff<double>((void *)squared, x), squared(x), x);
  return check_done();
}
