// The C++ interface takes functions of any kind of vector, and evaluates without allocating.
// FLAGS: -std=c++20 -I/usr/include/eigen3
// SLOW: it makes many requests
#include "sparse-check.h"

#include <Eigen/SparseCore>
#include <kinase/kinase.hpp>
#include <kinase/sparse.hpp>
#include <span>

using Eigen::VectorXd;
using Vector = std::vector<double>;

constexpr int n = 12;
static int allocations;

void *operator new(size_t size) { return allocations++, malloc(size); }
void operator delete(void *block) noexcept { free(block); }
void operator delete(void *block, size_t) noexcept { free(block); }

[[gnu::noinline]] static double bend(double a, double b) { return a * a * b; }
static std::array<double, 2> bendPartials(double a, double b) { return {2 * a * b, a * a}; }
KINASE_PARTIALS(bend, bendPartials);

template <class In, class Out> static void ring(const In &u, Out &&r) {
  for (int i = 0; i < n; i++)
    r[i] += bend(u[i], u[(i + 1) % n]);
}

static void ofVectors(const Vector &u, Vector &r) { ring(u, r); }

static double element(const double *x, int i) {
  double r[n] = {};
  ring(x, r);
  return r[i];
}

template <class X> static void check(kinase::sparse_matrix matrix, X x) {
  matrix.evaluate(x);
  spread(x.data(), n, 0);
  int before = allocations;
  CHECK_EQ(matrix.evaluate(x).pattern_changed(), false);
  CHECK_EQ(allocations, before);
  CHECK_EQ(matrix.count(), 2 * n);
  CHECK_JACOBIAN(matrix.get(), n, n, x, element(x.data(), i));
}

static void checkForms() {
  Vector u(n);
  VectorXd v = VectorXd::Zero(n);
  check(kinase::sparse_jacobian(ofVectors, u), u);
  check(kinase::sparse_jacobian([](const auto &x, auto &r) { ring(x, r); }, v), v);
  auto forward = [](auto f, auto &x) { check(kinase::sparse_forward_jacobian(f, x, n), x); };
  forward([](std::span<const double> x, std::span<double> r) { ring(x, r); }, u);
  forward([](Eigen::Ref<const VectorXd> x, Eigen::Ref<VectorXd> r) { ring(x, r); }, u);
  forward([](const Eigen::Map<const VectorXd> &x, Eigen::Map<VectorXd> &r) { ring(x, r); }, v);
  forward([](int size, const double *x, double *r) { size == n ? ring(x, r) : void(); }, v);
  forward(
      [](const std::array<double, n> &x) {
        std::array<double, n> r{};
        ring(x, r);
        return r;
      },
      u);
}

static void checkEigen() {
  Eigen::SparseMatrix<double> a(n, n), jacobian, hessian;
  for (int i = 0; i < n; i++)
    a.insert(i, 5 * i % n) = i + 1;
  VectorXd x(n), multipliers = VectorXd::LinSpaced(n, -1, 1);
  spread(x.data(), n, 1);
  auto residual = [&](const VectorXd &u) -> VectorXd { return a * u.cwiseAbs2() + u; };
  kinase::sparse_jacobian(residual, x).evaluate(x).write(jacobian);
  Eigen::MatrixXd slopes = Eigen::MatrixXd(a) * (2 * x).asDiagonal();
  CHECK_EQ((Eigen::MatrixXd(jacobian) - slopes - slopes.Identity(n, n)).norm(), 0);

  auto objective = [](const Vector &u) { return u[0] * u[3] * u[3]; };
  auto lagrangian = kinase::sparse_hessian(objective, ofVectors, x, n);
  lagrangian.evaluate(x, 2, multipliers).write(hessian);
  auto value = [&] {
    double sum = 2 * x[0] * x[3] * x[3];
    for (int i = 0; i < n; i++)
      sum += multipliers[i] * element(x.data(), i);
    return sum;
  };
  CHECK_HESSIAN(lagrangian.get(), n, x, value());
  CHECK_EQ(hessian.coeff(3, 0), 4 * x[3]);

  std::vector<long> starts;
  std::vector<int> rows;
  Vector values;
  lagrangian.write_csc(starts, rows, values);
  CHECK_EQ(starts.at(n), hessian.nonZeros());
  CHECK_EQ(values.at(1), hessian.coeff(rows.at(1), 0));
}

int main() {
  checkForms();
  checkEigen();
  return check_done();
}
