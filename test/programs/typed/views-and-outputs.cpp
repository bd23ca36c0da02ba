// Functions that take views, and that write to their arguments.
// FLAGS: -std=c++20 -I/usr/include/eigen3
// SLOW: it makes many requests
#include "check.h"

#include <Eigen/Core>
#include <kinase/kinase.hpp>
#include <span>

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Vector = std::vector<double>;

static double cubic(std::span<const double> x) { return x[0] * x[1] * x[1]; }
static double ofPointer(const double *x, int n) { return x[0] * x[n - 1] * x[n - 1]; }
static double ofMatrix(const Eigen::Ref<const MatrixXd> &a) { return a(0, 1) * a(1, 0) * a(1, 0); }
static double ofMap(Eigen::Map<VectorXd> x) { return x[0] * x[1] * x[1]; }

static void residual(const Vector &u, Vector &r) { r[0] = u[0] * u[1], r[2] += u[1] * u[1]; }
static void intoSpan(const double *u, std::span<double> r) { r[1] = u[0] * u[1]; }
static void step(Eigen::Ref<VectorXd> u, double rate) { u[0] += rate * u[1] * u[1]; }
static double stepAndMeasure(Vector &u) { return u[0] *= u[1]; }

static void checkViews() {
  double x[] = {3, 2}, dx[] = {1, 10};
  std::span<const double> span(x), direction(dx);
  CHECK_EQ(kinase::gradient(cubic, span).at(1), 12);
  CHECK_EQ(std::get<0>(kinase::value_and_gradient(ofPointer, kinase::elements(x, 2), 2)), 12);
  CHECK_EQ(kinase::jvp(cubic, kinase::dual{span, direction}).tangent, 124);
  CHECK_EQ(kinase::hvp(cubic, kinase::dual{span, direction}).at(1), 64);
  CHECK_EQ(kinase::hessian(ofMap, Eigen::Map<VectorXd>(x, 2)).at(0)[1], 4);
  CHECK_EQ(kinase::check_gradient(cubic, span), true);

  MatrixXd a = MatrixXd::Zero(3, 3);
  a(1, 2) = 3, a(2, 1) = 2;
  MatrixXd slope = kinase::gradient(ofMatrix, a.block(1, 1, 2, 2));
  CHECK_EQ(slope(1, 0), 12);
}

static void checkOutputs() {
  Vector u = {3, 2}, r = {0, 0, 5};
  auto rows = kinase::jacobian(residual, u, kinase::output(r));
  CHECK_EQ(rows.at(0).at(1), 3);
  CHECK_EQ(rows.at(2).at(1), 4);
  auto [value, tangent] = kinase::jvp(residual, kinase::dual{u, Vector{0, 1}}, kinase::output(r));
  CHECK_EQ(value.at(2), 9);
  CHECK_EQ(tangent.at(2), 4);
  CHECK_EQ(r[2], 5);

  double seed[] = {0, 2, 0};
  CHECK_EQ(kinase::vjp(intoSpan, std::span(seed), kinase::elements(u.data(), 2),
                       kinase::output(std::span(r)))
               .at(1),
           6);

  VectorXd v = Eigen::Vector2d(3, 2);
  auto [byState, byRate] = kinase::jacobian(step, kinase::state(v), 0.5).at(0);
  CHECK_EQ(byState[1], 2);
  CHECK_EQ(byRate, 4);
  CHECK_EQ(kinase::gradient(stepAndMeasure, kinase::state(u)).at(1), 3);
  CHECK_EQ(kinase::jvp(stepAndMeasure, kinase::state(kinase::dual{u, Vector{1, 0}})).tangent, 2);
  CHECK_EQ(u[0], 3);
}

int main() {
  checkViews();
  checkOutputs();
  return check_done();
}
