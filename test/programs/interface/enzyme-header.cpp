// enzyme::autodiff in each mode, with each wrapper and each kind of callable.
#include <enzyme/enzyme>
#include <vector>

#define OWN_DECLARATIONS
#include "check.h"

using enzyme::Active, enzyme::Const, enzyme::Duplicated, enzyme::DuplicatedNoNeed;
using enzyme::autodiff, enzyme::get, enzyme::nodiff, enzyme::tuple;
using enzyme::Forward, enzyme::Reverse, enzyme::ReverseWithPrimal;

struct Point {
  double x, y;
};

static double product(double x, double y) { return x * x * y; }
static float mixed(const double *a, float k, int n, const double &b) { return *a * k * n * b; }
static void square_into(double &out, double x) { out = x * x; }
static double area(Point p, Point q) { return p.x * p.y * q.x; }
static Point turn(double angle) { return {cos(angle), sin(angle)}; }
static double norm(const std::vector<double> &v) { return v[0] * v[0] + v[1] * v[1]; }

static void reverse_mode() {
  auto both = autodiff<Reverse>(product, Active{3.0}, Active{5.0});
  static_assert(std::is_same_v<decltype(both), tuple<tuple<double, double>>>);
  CHECK_EQ(get<0>(get<0>(both)), 30);
  CHECK_EQ(get<1>(get<0>(both)), 9);

  // A gradient after a duplicated argument has that argument's own slot.
  double a = 2, da = 0, b = 7, db = 0;
  auto [slots, value] = autodiff<ReverseWithPrimal, Active<float>>(
      &mixed, Duplicated{&a, &da}, Active{3.0F}, Const{5}, Duplicated<double &>{b, db});
  static_assert(std::is_same_v<decltype(slots), tuple<nodiff, float, nodiff, nodiff>>);
  CHECK_EQ(value, 210);
  CHECK_EQ(da, 105);
  CHECK_EQ(get<1>(slots), 70);
  CHECK_EQ(db, 30);

  double out = 0, seed = 2;
  auto seeded = autodiff<Reverse>(square_into, DuplicatedNoNeed<double &>{out, seed}, Active{3.0});
  CHECK_EQ(get<1>(get<0>(seeded)), 12);

  auto unseeded = autodiff<ReverseWithPrimal, Const<double>>(product, Active{3.0}, Const{5.0});
  CHECK_EQ(get<0>(get<0>(unseeded)), 0);
  CHECK_EQ(get<1>(unseeded), 45);

  Point dp = get<0>(get<0>(autodiff<Reverse>(area, Active{Point{2, 3}}, Const{Point{5, 7}})));
  CHECK_EQ(dp.x, 15);
  CHECK_EQ(dp.y, 10);

  std::vector<double> v = {3, 4}, dv(2);
  autodiff<Reverse>(norm, Duplicated<const std::vector<double> &>{v, dv});
  CHECK_EQ(dv[1], 8);
}

static void forward_mode() {
  CHECK_EQ(get<0>(autodiff<Forward>(product, Duplicated{3.0, 1.0}, Const{5.0})), 30);
  auto [value, tangent] =
      autodiff<Forward, Duplicated<double>>(product, Const{3.0}, Duplicated{5.0, 2.0});
  CHECK_EQ(value, 45);
  CHECK_EQ(tangent, 18);
  CHECK_EQ(get<0>(autodiff<Forward, Const<double>>(product, Duplicated{3.0, 1.0}, Const{5.0})), 45);

  double out = 0, dout = 0;
  autodiff<Forward>(square_into, Duplicated<double &>{out, dout}, Duplicated{3.0, 1.0});
  CHECK_EQ(out, 9);
  CHECK_EQ(dout, 6);

  auto [point, velocity] = autodiff<Forward, Duplicated<Point>>(turn, Duplicated{0.5, 2.0});
  CHECK_EQ(point.y, sin(0.5));
  CHECK_EQ(velocity.x, -2 * sin(0.5));
}

static void callables() {
  double k = 4;
  auto scaled = [k](double x) { return k * x * x * x; };
  auto slope = [&](double x) { return get<0>(get<0>(autodiff<Reverse>(scaled, Active{x}))); };
  CHECK_EQ(slope(2), 48);
  CHECK_EQ(get<0>(autodiff<Forward>(slope, Duplicated{3.0, 1.0})), 72);

  auto many = [](auto... x) { return (x * ...); };
  Active two{2.0};
  auto all = autodiff<Reverse>(many, two, two, two, two, two, two, two, two, two, two, two, two);
  CHECK_EQ(get<11>(get<0>(all)), 2048);
  CHECK_EQ(enzyme::primal_call(product, Active{3.0}, Const{5.0}), 45);
}

static void tuples() {
  auto [dx, dy] = __enzyme_autodiff<tuple<double, double>>((void *)product, 3.0, 5.0);
  CHECK_EQ(dx, 30);
  CHECK_EQ(dy, 9);

  double named = 1;
  auto joined = enzyme::tuple_cat(tuple{1, 2.5}, tuple<>(), enzyme::forward_as_tuple(named));
  static_assert(enzyme::tuple_size_v<decltype(joined)> == 3);
  get<2>(joined) = get<1>(joined);
  CHECK_EQ(named, 2.5);
}

int main() {
  reverse_mode();
  forward_mode();
  callables();
  tuples();
  return check_done();
}
