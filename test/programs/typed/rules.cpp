// Typed rules. Each gives ten times the true derivative, which shows that it was used.
// FLAGS: -Wall -Wextra -Wno-unused-parameter -Werror
#include "check.h"
#include <kinase/kinase.hpp>

using kinase::constant;
using kinase::dual;
using kinase::shadowed;

static double cube(double x) { return x * x * x; }
static double cube_slope(double x) { return 30 * x * x; }
KINASE_PARTIALS(cube, cube_slope);

static float mix(float a, int n, float b, float c) { return n * a * b + c; }
static std::array<float, 3> mix_slopes(float a, int n, float b, float) {
  return {10 * n * b, 10 * n * a, 10};
}
KINASE_PARTIALS(mix, mix_slopes);

static double scale(double *v, int n, const double &k, double extra) {
  for (int i = 0; i < n; i++)
    v[i] *= k;
  return extra * v[0];
}

static dual<double> scale_forward(shadowed<double> v, int n, shadowed<const double> k,
                                  dual<double> extra) {
  for (int i = 0; i < n; i++)
    v.shadow[i] = v.shadow[i] * *k.value + (k.shadow ? v.value[i] * *k.shadow : 0);
  double result = scale(v.value, n, *k.value, extra.value);
  return {result, 10 * (extra.tangent * v.value[0] + extra.value * v.shadow[0])};
}
KINASE_FORWARD_RULE(scale, scale_forward);

static auto scale_reverse(shadowed<double> v, int n, shadowed<const double> k, double extra) {
  std::vector<double> old(v.value, v.value + n);
  double factor = *k.value, result = scale(v.value, n, factor, extra);
  return std::pair(result, [=](double seed) {
    v.shadow[0] += 10 * seed * extra;
    for (int i = 0; i < n; i++) {
      if (k.shadow)
        *k.shadow += v.shadow[i] * old[i];
      v.shadow[i] *= factor;
    }
    return 10 * seed * old[0] * factor;
  });
}
KINASE_REVERSE_RULE(scale, scale_reverse);

static double scaled(double x, const double &k, double extra) {
  double v[] = {x, 1};
  return scale(v, 2, k, extra);
}

int main() {
  CHECK_EQ(kinase::gradient(cube, 2.0), 120);
  CHECK_EQ(kinase::jvp(cube, dual{2.0, 0.5}).tangent, 60);
  CHECK_EQ(kinase::hessian(cube, 2.0), 120);

  auto [da, db, dc] = kinase::gradient(mix, 2.0F, 3, 5.0F, 1.0F);
  CHECK_EQ(da, 150), CHECK_EQ(db, 60), CHECK_EQ(dc, 10);
  dual<float> mixed = kinase::jvp(mix, constant(2.0F), 3, dual{5.0F, 1.0F}, dual{1.0F, 2.0F});
  CHECK_EQ(mixed.value, 31), CHECK_EQ(mixed.tangent, 80);

  auto [value, dx, dk, d_extra] = kinase::value_and_gradient(scaled, 2.0, 3.0, 5.0);
  CHECK_EQ(value, 30), CHECK_EQ(dx, 150), CHECK_EQ(dk, 100), CHECK_EQ(d_extra, 60);
  CHECK_EQ(kinase::gradient(scaled, 2.0, constant(3.0), constant(5.0)), 150);
  CHECK_EQ(kinase::jvp(scaled, dual{2.0, 1.0}, dual{3.0, 1.0}, dual{5.0, 1.0}).tangent, 310);
  CHECK_EQ(kinase::jvp(scaled, dual{2.0, 1.0}, constant(3.0), constant(5.0)).tangent, 150);
  return check_done();
}
