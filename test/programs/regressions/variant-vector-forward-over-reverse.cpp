// Forward over reverse works through a growing vector of variants that hold vectors.
// SLOW: its derivatives take long to optimise
#include "check.h"
#include <optional>
#include <variant>
#include <vector>
using V = std::variant<int, double, std::vector<double>>;
struct Sum {
  double operator()(int i) { return i; }
  double operator()(double d) { return d * d; }
  double operator()(const std::vector<double> &v) { return v[0] * v[1]; }
};
static double variants(double x) {
  std::vector<V> v;
  for (int i = 0; i < 6; i++)
    if (i % 3 == 0)
      v.push_back(i);
    else if (i % 3 == 1)
      v.push_back(x * i);
    else
      v.push_back(std::vector<double>{x, sin(x * i)});
  std::swap(v[1], v[2]);
  v[0] = v[1];
  v[5] = x;
  double s = 0;
  for (auto &e : v)
    s += std::visit(Sum(), e);
  return s;
}
__attribute__((noinline)) static std::optional<double> root(double x) {
  if (x < 0)
    return {};
  return sqrt(x);
}
static double optionals(double x) { return root(x).value_or(1) * root(-x).value_or(x * x); }
static double nested(double x) {
  std::vector<std::vector<double>> m(3);
  for (int i = 0; i < 9; i++)
    m[i % 3].insert(m[i % 3].begin(), sin(x * i));
  m.erase(m.begin());
  auto c = m;
  return c[0][1] * c[1][0] * m[1][2];
}
static double variants_fwd(double x) { return __enzyme_fwddiff<double>((void *)variants, x, 1.0); }
static double variants_rev(double x) { return __enzyme_autodiff<double>((void *)variants, x); }
static double optionals_fwd(double x) {
  return __enzyme_fwddiff<double>((void *)optionals, x, 1.0);
}
static double optionals_rev(double x) { return __enzyme_autodiff<double>((void *)optionals, x); }
static double nested_fwd(double x) { return __enzyme_fwddiff<double>((void *)nested, x, 1.0); }
static double nested_rev(double x) { return __enzyme_autodiff<double>((void *)nested, x); }

int main(void) {
  double x = 0.7;
  CHECK_FD(__enzyme_fwddiff<double>((void *)variants, x, 1.0), variants(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)variants, x), variants(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)variants_fwd, x, 1.0), variants_fwd(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)variants_fwd, x), variants_fwd(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)variants_rev, x, 1.0), variants_rev(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)variants_rev, x), variants_rev(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)optionals, x, 1.0), optionals(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)optionals, x), optionals(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)optionals_fwd, x, 1.0), optionals_fwd(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)optionals_fwd, x), optionals_fwd(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)optionals_rev, x, 1.0), optionals_rev(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)optionals_rev, x), optionals_rev(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)nested, x, 1.0), nested(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)nested, x), nested(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)nested_fwd, x, 1.0), nested_fwd(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)nested_fwd, x), nested_fwd(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)nested_rev, x, 1.0), nested_rev(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)nested_rev, x), nested_rev(x), x);
  return check_done();
}
