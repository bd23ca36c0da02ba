// Threads at a width, and in derivatives of derivatives.
// FLAGS: -pthread
#include "check.h"

#include <mutex>
#include <thread>

static double f(double x, double y) {
  std::mutex mutex;
  double product = y;
  auto multiply = [&](double factor) {
    std::lock_guard<std::mutex> lock(mutex);
    product *= factor * x;
  };
  std::thread a(multiply, x), b(multiply, y);
  multiply(2);
  a.join();
  b.join();
  return product; // 2 x^4 y^2
}

static void into(const double *x, double *y) { *y = f(x[0], x[1]); }

static double by_tangent(double x, double y) {
  return __enzyme_fwddiff<double>((void *)f, x, 1.0, enzyme_const, y);
}

static double by_gradient(double x, double y) {
  return __enzyme_autodiff<double>((void *)f, x, enzyme_const, y);
}

int main() {
  double x[] = {1.5, 0.5}, y = 0;
  double first[] = {8 * pow(x[0], 3) * x[1] * x[1], 4 * pow(x[0], 4) * x[1]};
  double second = 24 * x[0] * x[0] * x[1] * x[1];
  CHECK_EQ(__enzyme_fwddiff<double>((void *)by_tangent, x[0], 1.0, enzyme_const, x[1]), second);
  CHECK_EQ(__enzyme_fwddiff<double>((void *)by_gradient, x[0], 1.0, enzyme_const, x[1]), second);
  CHECK_EQ(__enzyme_autodiff<double>((void *)by_tangent, x[0], enzyme_const, x[1]), second);

  double dx[2][2] = {{1, 0}, {0, 1}}, dy[2] = {};
  __enzyme_fwddiff((void *)into, enzyme_width, 2, x, dx[0], dx[1], &y, dy, dy + 1);
  CHECK_EQ(dy[0], first[0]);
  CHECK_EQ(dy[1], first[1]);

  double gradients[2][2] = {}, seeds[] = {1, 3};
  __enzyme_autodiff((void *)into, enzyme_width, 2, x, gradients[0], gradients[1], &y, seeds,
                    seeds + 1);
  for (int i = 0; i < 2; i++) {
    CHECK_EQ(gradients[0][i], first[i]);
    CHECK_EQ(gradients[1][i], 3 * first[i]);
  }
  return check_done();
}
