// Each function of <kinase/kinase.hpp>, on each kind of callable and of argument.
// FLAGS: -Wall -Wextra -Wno-unused-parameter -Werror
#include "check.h"
#include <kinase/kinase.hpp>

using kinase::constant;
using kinase::dual;
using Vector = std::vector<double>;

struct Spring {
  double stiffness, rest;
  int coils;

  double energy(double length) const { return coils * stiffness * pow(length - rest, 2) / 2; }
};

struct Shape {
  virtual double area(double size) const { return size * size; }
};
struct Disc : Shape {
  double area(double size) const override { return 3 * size * size; }
};

static double cube(double x) { return x * x * x; }
static double twice(double x) { return 2 * x; }
static double power(double x, int n, float scale) { return scale * pow(x, n); }
static double by_value(Spring spring, double length) { return spring.energy(length); }

static double chain(const Vector &x) {
  double sum = 0;
  for (size_t i = 0; i + 1 < x.size(); i++)
    sum += x[i] * x[i] * x[i + 1];
  return sum;
}

static Vector running_products(const Vector &x) {
  Vector products;
  for (double each : x)
    products.push_back(products.empty() ? each : products.back() * each);
  return products;
}

static std::array<double, 2> polar(double radius, double angle) {
  return {radius * cos(angle), radius * sin(angle)};
}

static void callables(int one) {
  CHECK_EQ(kinase::gradient(cube, 2.0), 12);
  CHECK_EQ(kinase::gradient(static_cast<double (*)(double)>(sin), 2.0), cos(2));
  double (*table[])(double) = {cube, twice};
  CHECK_EQ(kinase::gradient(table[one], 2.0), 2);

  int calls = 0;
  Vector weights = {3, 5};
  CHECK_EQ(kinase::gradient([&](double x) { return calls++, weights[1] * x * x; }, 2.0), 20);
  CHECK_EQ(calls, 1);
  CHECK_EQ(kinase::gradient([k = 1.0](auto x) mutable { return ++k * x; }, 2.0), 2);
  CHECK_EQ(kinase::gradient(std::function<double(double)>(cube), 2.0), 12);

  Spring spring = {3, 1, 2};
  auto [d_spring, d_length] = kinase::gradient(&Spring::energy, spring, 1.5);
  CHECK_EQ(d_spring.stiffness, 0.25), CHECK_EQ(d_spring.rest, -3), CHECK_EQ(d_length, 3);
  CHECK_EQ(kinase::gradient(&Spring::energy, constant(&spring), 1.5), 3);
  Disc disc;
  CHECK_EQ(kinase::gradient(&Shape::area, constant<Shape &>(disc), 2.0), 12);
}

static void gradients() {
  auto [value, dx, d_scale] = kinase::value_and_gradient(power, 2.0, 3, 0.5F);
  static_assert(std::is_same_v<decltype(d_scale), float>);
  CHECK_EQ(value, 4), CHECK_EQ(dx, 6), CHECK_EQ(d_scale, 8);
  CHECK_EQ(kinase::gradient(by_value, Spring{3, 1, 2}, constant(1.5)).rest, -3);

  Vector x = {1, 2, 3}, sum = {10, 10, 10};
  CHECK_EQ(kinase::gradient(chain, x)[1], 1 + 12);
  kinase::gradient(chain, kinase::accumulate(x, sum));
  CHECK_EQ(sum[0], 14), CHECK_EQ(sum[2], 14);
  auto product = [](const double *v, double k) { return k * v[0] * v[2]; };
  CHECK_EQ(kinase::gradient(product, kinase::accumulate(x.data(), sum.data()), 2.0), 3);
  CHECK_EQ(sum[0], 20);
}

static void products() {
  auto [point, velocity] = kinase::jvp(polar, dual{2.0, 0.0}, dual{0.5, 3.0});
  CHECK_EQ(point[1], 2 * sin(0.5)), CHECK_EQ(velocity[1], 6 * cos(0.5));
  CHECK_EQ(kinase::vjp(polar, std::array{1.0, 10.0}, 2.0, constant(0.5)), cos(0.5) + 10 * sin(0.5));

  Vector x = {2, 3, 4};
  dual<Vector> pushed = kinase::jvp(running_products, dual{x, Vector{1, 0, 1}});
  CHECK_EQ(pushed.value[2], 24), CHECK_EQ(pushed.tangent[1], 3), CHECK_EQ(pushed.tangent[2], 18);
  CHECK_EQ(kinase::vjp(running_products, Vector{0, 1, 10}, x)[1], 2 + 80);
  CHECK_EQ(kinase::jvp([](double) { return Vector{7}; }, dual{1.0, 1.0}).tangent[0], 0);

  Vector curved = kinase::hvp(chain, dual{x, Vector{1, 10, 0}});
  CHECK_EQ(curved[0], 6 + 40), CHECK_EQ(curved[1], 4 + 80), CHECK_EQ(curved[2], 60);
}

static void matrices() {
  auto turn = kinase::jacobian(polar, 2.0, 0.5);
  static_assert(std::is_same_v<decltype(turn), std::array<std::tuple<double, double>, 2>>);
  CHECK_EQ(std::get<1>(turn[0]), -2 * sin(0.5)), CHECK_EQ(std::get<0>(turn[1]), sin(0.5));

  // More columns than directions.
  Vector x = {1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8, 1.9, 2.0, 2.1};
  std::vector<Vector> slopes = kinase::jacobian(running_products, x);
  std::vector<Vector> curvature = kinase::hessian(chain, x);
  std::array<Vector, 2> ends =
      kinase::jacobian([](const Vector &v) { return polar(v[0], chain(v)); }, x);
  for (size_t i = 0; i < x.size(); i++) {
    CHECK_FD(ends[1][i], polar(x[0], chain(x))[1], x[i]);
    for (size_t j = 0; j < x.size(); j++) {
      CHECK_EQ(slopes[i][j], j <= i ? running_products(x)[i] / x[j] : 0);
      CHECK_EQ(curvature[i][j], i == j && i + 1 < x.size() ? 2 * x[i + 1]
                                : i + 1 == j || j + 1 == i ? 2 * x[std::min(i, j)]
                                                           : 0);
    }
  }

  CHECK_EQ(kinase::hessian(cube, 2.0), 12);
  std::array<Spring, 2> rows = kinase::hessian(&Spring::energy, Spring{3, 1, 2}, constant(1.5));
  CHECK_EQ(rows[0].stiffness, 0), CHECK_EQ(rows[0].rest, -1), CHECK_EQ(rows[1].rest, 6);
}

int main(int argc, char **) {
  callables(argc);
  gradients();
  products();
  matrices();
  return check_done();
}
