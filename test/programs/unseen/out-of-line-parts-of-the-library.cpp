// Sorts and shared pointers, of which libc++ keeps parts in its shared library.
// LIBCXX: O0 O2
#include "check.h"
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

static volatile int two = 2;

static double f(double x) {
  auto values = std::make_shared<std::vector<double>>();
  std::weak_ptr<std::vector<double>> weak = values;
  for (int i = 0; i < 20 * two; i++)
    weak.lock()->push_back(2 + sin(x * i));
  std::vector<std::uint64_t> keys(values->size());
  std::memcpy(keys.data(), values->data(), keys.size() * sizeof(double));
  std::sort(values->begin(), values->end());
  std::sort(keys.begin(), keys.end());
  std::vector<long double> wide = {x, 1 / x, x * x};
  std::sort(wide.begin(), wide.end());
  double seventh = 0;
  std::memcpy(&seventh, &keys[7], sizeof seventh);
  return (*values)[3] * seventh + double(wide[0] + 2 * wide[2]);
}

int main() {
  double x = 1.3;
  CHECK_FD(__enzyme_autodiff<double>((void *)f, x), f(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)f, x, 1.0), f(x), x);
  return check_done();
}
