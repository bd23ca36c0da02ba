// Ray casting against shapes held in std::variant, with hits returned as optional tuples.
// LIBCXX: O0
#include "check.h"
#include <cmath>
#include <optional>
#include <tuple>
#include <variant>

struct Circle {
  double x, y, radius;
};
struct Wall {
  int material;
  double x;
};
using Shape = std::variant<Circle, Wall>;
using Hit = std::optional<std::tuple<double, int>>;

static Hit intersect(const Circle &c, double angle) {
  double along = c.x * std::cos(angle) + c.y * std::sin(angle);
  double inside = c.radius * c.radius - (c.x * c.x + c.y * c.y - along * along);
  if (inside < 0)
    return std::nullopt;
  return std::make_tuple(along - std::sqrt(inside), 1);
}

static Hit intersect(const Wall &w, double angle) {
  return std::make_tuple(w.x / std::cos(angle), w.material);
}

double scan(const double *p) {
  const Shape scene[] = {Wall{2, p[0]}, Circle{p[1], p[2], p[3]}};
  double total = 0;
  for (int ray = -3; ray <= 3; ++ray) {
    Hit nearest;
    for (const Shape &shape : scene) {
      Hit hit = std::visit([&](const auto &s) { return intersect(s, 0.15 * ray); }, shape);
      if (hit && (!nearest || *hit < *nearest))
        nearest = hit;
    }
    auto [range, material] = nearest.value_or(std::make_tuple(100.0, 0));
    total += material / (range * range);
  }
  return total;
}

int main() {
  double p[] = {5, 2, 0.1, 0.6}, dp[4] = {};
  __enzyme_autodiff((void *)scan, enzyme_dup, p, dp);
  for (int i = 0; i < 4; ++i)
    CHECK_FD(dp[i], scan(p), p[i]);

  double direction[] = {0, 0, 0, 1};
  CHECK_FD(__enzyme_fwddiff<double>((void *)scan, enzyme_dup, p, direction), scan(p), p[3]);
  return check_done();
}
