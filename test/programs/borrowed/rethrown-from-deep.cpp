// Thirteen handlers are open at once, and each throws its object again, which owns a vector.
#include "check.h"
#include <vector>

struct Partial {
  std::vector<double> terms;
};

double total(double x, int depth) {
  try {
    throw Partial{{x, x * x}};
  } catch (const Partial &) {
    double rest = depth ? total(x + 1, depth - 1) : 0;
    try {
      throw;
    } catch (const Partial &again) {
      return rest + again.terms[1];
    }
  }
}

int main() {
  CHECK_EQ(__enzyme_autodiff<double>((void *)total, 1.0, 12), 182);
  CHECK_EQ(__enzyme_fwddiff<double>((void *)total, 1.0, 1.0, 12), 182);
  return check_done();
}
