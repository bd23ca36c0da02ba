// Twelve exceptions that carry active values are stored, and rethrown one by one afterwards.
#include "check.h"
#include <exception>

struct Outlier {
  double size;
};

static double collected(double x, int n) {
  std::exception_ptr pending[16];
  for (int i = 0; i < n; i++)
    try {
      throw Outlier{x * x};
    } catch (...) {
      pending[i] = std::current_exception();
    }
  double sum = 0;
  for (int i = 0; i < n; i++)
    try {
      std::rethrow_exception(pending[i]);
    } catch (const Outlier &outlier) {
      sum += outlier.size;
    }
  return sum;
}

int main() {
  CHECK_EQ(__enzyme_autodiff<double>((void *)collected, 1.5, 4), 12);
  CHECK_EQ(__enzyme_autodiff<double>((void *)collected, 1.5, 12), 36);
  CHECK_EQ(__enzyme_fwddiff<double>((void *)collected, 1.5, 1.0, 12), 36);
  return check_done();
}
