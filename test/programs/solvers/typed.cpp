// The typed interface, on scalars, arrays and vectors, with parameters that lambdas capture.
// LIBCXX: O0
// SLOW: it makes many requests
#include "check.h"
#include <kinase/kinase.hpp>
#include <kinase/solvers.hpp>
#include <stdexcept>

template <class Real> static Real anomaly(Real e, Real mean) {
  auto kepler = [&](Real x) { return x - e * std::sin(x) - mean; };
  auto newton = [&](Real x) {
    if (e >= 1)
      throw std::domain_error("not an ellipse");
    for (int i = 0; i < 20; i++)
      x -= kepler(x) / (1 - e * std::cos(x));
    return x;
  };
  return kinase::root(kepler, newton, mean);
}

static double or_halved(double e) {
  try {
    return anomaly(e, 1.0);
  } catch (const std::domain_error &) {
    return anomaly(e / 2, 1.0);
  }
}

using pair = std::array<double, 2>;

static double market(const pair &p) {
  auto reply = [&](const pair &x) { return pair{std::cos(p[0] * x[1]), p[1] * x[0] * x[0]}; };
  auto iterate = [&] {
    pair x{};
    for (int i = 0; i < 100; i++)
      x = reply(x);
    return x;
  };
  return kinase::fixed_point(reply, iterate, pair{}, kinase::tolerance{1e-9})[1];
}

using vector = std::vector<double>;

// A diagonal matrix plus one of ones, by the formula of Sherman and Morrison.
static vector solve_coupled(const vector &diagonal, vector b) {
  double above = 0, below = 1;
  for (size_t i = 0; i < b.size(); i++)
    above += b[i] /= diagonal[i], below += 1 / diagonal[i];
  for (size_t i = 0; i < b.size(); i++)
    b[i] -= above / below / diagonal[i];
  return b;
}

static double response(const vector &diagonal, double load) {
  auto product = [&](vector x) {
    double sum = 0;
    for (double each : x)
      sum += each;
    for (size_t i = 0; i < x.size(); i++)
      x[i] = diagonal[i] * x[i] + sum;
    return x;
  };
  vector b(diagonal.size());
  b[1] = load;
  auto solve = [=](const vector &right) { return solve_coupled(diagonal, right); };
  vector x = kinase::linear_solve(product, solve, b, kinase::adjoint_solver{solve});
  return x[0] + x[1] * x[1];
}

int main() {
  double e = 0.3, mean = 1, large = 1.2;
  auto [by_e, by_mean] = kinase::gradient(anomaly<double>, e, mean);
  CHECK_FD(by_e, anomaly(e, mean), e);
  CHECK_FD(by_mean, anomaly(e, mean), mean);
  CHECK_NEAR(kinase::gradient(anomaly<float>, 0.3F, kinase::constant(1.0F)), by_e, 1e-5);
  CHECK_FD(kinase::gradient(or_halved, large), or_halved(large), large);

  pair p = {0.8, 0.5};
  auto hessian = kinase::hessian(market, p);
  for (int i = 0; i < 2; i++) {
    CHECK_FD(kinase::gradient(market, p)[i], market(p), p[i]);
    CHECK_FD(hessian[0][i], kinase::gradient(market, p)[0], p[i]);
  }

  for (int n : {3, 100}) {
    vector diagonal(n);
    for (int i = 0; i < n; i++)
      diagonal[i] = 1 + i;
    double load = 2;
    auto [by_diagonal, by_load] = kinase::gradient(response, diagonal, load);
    CHECK_FD(by_diagonal[1], response(diagonal, load), diagonal[1]);
    CHECK_FD(by_load, response(diagonal, load), load);
    CHECK_EQ(kinase::jvp(response, kinase::constant(diagonal), kinase::dual{load, 1.0}).tangent,
             by_load);
  }
  return check_done();
}
