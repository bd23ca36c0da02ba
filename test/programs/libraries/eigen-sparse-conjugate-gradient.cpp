// A sparse matrix assembled from triplets, solved by Eigen's conjugate gradient and multiplied by a vector.
// FLAGS: -I/usr/include/eigen3
// SLOW: its derivatives take long to optimise
#include "check.h"
#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCore>
#include <vector>

using namespace Eigen;

double dissipated_power(const VectorXd &conductance) {
  const int n = conductance.size();
  std::vector<Triplet<double>> entries;
  for (int a = 0; a < n; ++a) {
    const int b = (a + 3) % n;
    entries.emplace_back(a, a, conductance[a] + 0.5);
    entries.emplace_back(b, b, conductance[a]);
    entries.emplace_back(a, b, -conductance[a]);
    entries.emplace_back(b, a, -conductance[a]);
  }
  SparseMatrix<double> G(n, n);
  G.setFromTriplets(entries.begin(), entries.end());
  ConjugateGradient<SparseMatrix<double>, Lower | Upper> solver(G);
  solver.setTolerance(1e-14);
  VectorXd voltage = solver.solve(VectorXd::LinSpaced(n, -1, 2));
  return voltage.dot(G * voltage);
}

int main() {
  VectorXd conductance(8), gradient = VectorXd::Zero(8);
  conductance << 1.0, 2.2, 0.7, 1.9, 3.1, 0.4, 1.3, 2.6;
  __enzyme_autodiff((void *)dissipated_power, enzyme_dup, &conductance, &gradient);
  for (int i = 0; i < 8; ++i)
    CHECK_FD(gradient[i], dissipated_power(conductance), conductance[i]);
  return check_done();
}
