// A duplicated vector is copied into another with no arithmetic on it.
// LIBCXX: O0
#include "check.h"
#include <algorithm>
#include <vector>
using V = std::vector<double>;
static void f(const V &x, V &y) { y = x; }
static void g(const V &x, V &y) { std::copy(x.begin(), x.end(), y.begin()); }
int main() {
  V x{2, 3}, dx{1, 1}, y(2), dy{3, 4};
  __enzyme_autodiff((void *)f, &x, &dx, &y, &dy);
  CHECK_EQ(dx[1], 5);
  dy = {3, 4};
  __enzyme_autodiff((void *)g, &x, &dx, &y, &dy);
  CHECK_EQ(dx[1], 9);
  return check_done();
}
