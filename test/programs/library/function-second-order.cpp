// std::function with captures works to second order.
#include "../language/second-order.h"
#include <functional>

static double integrate(const std::function<double(double)> &f) {
  double s = 0;
  for (int i = 0; i < 20; i++)
    s += f(i * .05);
  return s;
}

static double f(double x) {
  double y = x * x;
  std::function<double(double)> a = [x](double t) { return sin(t * x); },
                                b = [&y, x](double t) { return t * y * x; };
  auto c = a;
  a = b;
  return integrate(a) * integrate(c);
}

DEFINE_SLOPES(f)

int main() {
  double x = 0.7;
  CHECK_TWO_ORDERS(f, x);
  return check_done();
}
