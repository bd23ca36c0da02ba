// Forward kinematics of an arm with std::array transforms, overloaded operators and structured bindings.
#include "check.h"
#include <array>
#include <cmath>

struct Transform {
  std::array<std::array<double, 4>, 4> m{};
  static Transform identity() {
    Transform t;
    for (int i = 0; i < 4; ++i)
      t.m[i][i] = 1;
    return t;
  }
  std::array<double, 3> origin() const { return {m[0][3], m[1][3], m[2][3]}; }
};

static Transform operator*(const Transform &a, const Transform &b) {
  Transform c;
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j)
      for (int k = 0; k < 4; ++k)
        c.m[i][j] += a.m[i][k] * b.m[k][j];
  return c;
}

struct Link {
  double length, twist, offset;
};
constexpr std::array<Link, 4> arm = {
    {{0, M_PI / 2, 0.3}, {0.4, 0, 0}, {0.35, -M_PI / 2, 0}, {0.1, 0, 0.05}}};
using Joints = std::array<double, 4>;

static Transform link_transform(const Link &link, double angle) {
  const double c = std::cos(angle), s = std::sin(angle);
  const double ct = std::cos(link.twist), st = std::sin(link.twist);
  Transform t;
  t.m[0] = {c, -s * ct, s * st, link.length * c};
  t.m[1] = {s, c * ct, -c * st, link.length * s};
  t.m[2] = {0, st, ct, link.offset};
  t.m[3] = {0, 0, 0, 1};
  return t;
}

double distance_to_goal(const Joints &q) {
  Transform pose = Transform::identity();
  for (size_t i = 0; i < arm.size(); ++i)
    pose = pose * link_transform(arm[i], q[i]);
  auto [x, y, z] = pose.origin();
  return std::hypot(x - 0.5, y - 0.1, z - 0.4);
}

int main() {
  Joints q = {0.3, 0.7, -0.9, 0.4}, dq{};
  __enzyme_autodiff((void *)distance_to_goal, enzyme_dup, &q, &dq);
  for (int i = 0; i < 4; ++i) {
    CHECK_FD(dq[i], distance_to_goal(q), q[i]);
    Joints direction{};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)distance_to_goal, enzyme_dup, &q, &direction);
    CHECK_FD(slope, distance_to_goal(q), q[i]);
  }
  return check_done();
}
