// Solves Bratu's equation on a grid of 10,000 points by Newton's method, with a sparse Jacobian.
#include <kinase/sparse.hpp>

#include <Eigen/SparseCholesky>
#include <cstdio>

using Eigen::VectorXd;

constexpr int side = 100;

void residual(const VectorXd &u, VectorXd &r) {
  auto at = [&](int i, int j) {
    return i < 0 || j < 0 || i == side || j == side ? 0 : u[i * side + j];
  };
  for (int i = 0; i < side; i++)
    for (int j = 0; j < side; j++)
      r[i * side + j] = 4 * at(i, j) - at(i - 1, j) - at(i + 1, j) - at(i, j - 1) - at(i, j + 1) -
                        6 * std::exp(at(i, j)) / ((side + 1) * (side + 1));
}

int main() {
  VectorXd u = VectorXd::Zero(side * side);
  kinase::sparse_matrix jacobian = kinase::sparse_jacobian(residual, u);
  Eigen::SparseMatrix<double> matrix;
  Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> solver;
  for (int step = 0; step < 20; step++) {
    jacobian.evaluate(u).write(matrix);
    if (jacobian.pattern_changed())
      solver.analyzePattern(matrix);
    Eigen::Map<const VectorXd> r(jacobian.results().data(), u.size());
    if (r.norm() < 1e-12) {
      std::printf("%zu entries; %d steps; the peak is %.3f\n", jacobian.count(), step,
                  u.maxCoeff());
      return 0;
    }
    solver.factorize(matrix);
    u -= solver.solve(r);
  }
  return 1;
}
