// The gradient of a plate's temperature by its conductivity in each cell, through Eigen's sparse
// Cholesky solver. Only the stencil is differentiated, and the reverse sweep reuses the factors.
#include <Eigen/SparseCholesky>
#include <cstdio>
#include <kinase/kinase.hpp>
#include <kinase/solvers.hpp>

using Eigen::VectorXd;
using Cholesky = Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>;

// Calls `link(i, j, conductance)` for each pair of neighbours. Beyond the edge j is -1.
template <class Link> void for_each_link(int side, const VectorXd &k, Link link) {
  for (int i = 0; i < side * side; i++) {
    int row = i / side, column = i % side;
    if (column + 1 < side)
      link(i, i + 1, (k[i] + k[i + 1]) / 2);
    if (row + 1 < side)
      link(i, i + side, (k[i] + k[i + side]) / 2);
    if (row == 0)
      link(i, -1, k[i]);
  }
}

void factorise(int side, const VectorXd &k, Cholesky &factors) {
  std::vector<Eigen::Triplet<double>> lower;
  for_each_link(side, k, [&](int i, int j, double c) {
    lower.emplace_back(i, i, c);
    if (j >= 0)
      lower.emplace_back(j, j, c), lower.emplace_back(j, i, -c);
  });
  Eigen::SparseMatrix<double> matrix(k.size(), k.size());
  matrix.setFromTriplets(lower.begin(), lower.end());
  factors.compute(matrix);
}

double mean_temperature(const VectorXd &k, int side, Cholesky *factors) {
  auto heat_lost = [&](const VectorXd &t) {
    VectorXd lost = VectorXd::Zero(t.size());
    for_each_link(side, k, [&](int i, int j, double c) {
      double flow = c * (t[i] - (j >= 0 ? t[j] : 0));
      lost[i] += flow;
      if (j >= 0)
        lost[j] -= flow;
    });
    return lost;
  };
  auto substitute = [factors](const VectorXd &b) -> VectorXd { return factors->solve(b); };
  auto solve = [&](const VectorXd &b) {
    factorise(side, k, *factors);
    return substitute(b);
  };
  VectorXd heating = VectorXd::Constant(k.size(), 1.0 / k.size());
  return kinase::linear_solve(heat_lost, solve, heating, kinase::adjoint_solver{substitute}).mean();
}

int main(int argc, char **argv) {
  int side = argc > 1 ? std::atoi(argv[1]) : 200;
  Cholesky factors;
  auto objective = [&](const VectorXd &k) { return mean_temperature(k, side, &factors); };
  VectorXd k = VectorXd::Constant(side * side, 2.0);
  auto [temperature, gradient] = kinase::value_and_gradient(objective, k);
  // Temperatures are inversely proportional to the conductivity.
  std::printf("temperature: %.8f\nfrom the gradient: %.8f\n", temperature, -gradient.dot(k));
}
