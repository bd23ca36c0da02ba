// A Poisson problem with a sine load, solved by Eigen's conjugate gradients to 1e-12.
// The load is an eigenvector, so the solver stops after one iteration.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "check.h"
#include <Eigen/Sparse>

double deflection(double support) {
  const int n = 20;
  Eigen::SparseMatrix<double> a(n, n);
  Eigen::VectorXd load(n);
  for (int i = 0; i < n; ++i) {
    a.insert(i, i) = i == 3 ? 2 + support : 2;
    if (i > 0)
      a.insert(i, i - 1) = -1;
    if (i + 1 < n)
      a.insert(i, i + 1) = -1;
    load[i] = sin(M_PI * (i + 1) / (n + 1));
  }
  Eigen::ConjugateGradient<Eigen::SparseMatrix<double>, Eigen::Lower | Eigen::Upper> solver(a);
  solver.setTolerance(1e-12);
  Eigen::VectorXd u = solver.solve(load);
  return u[10];
}

int main() {
  double support = 0;
  double slope = __enzyme_autodiff<double>((void *)deflection, support);
  CHECK_FD(slope, deflection(support), support);
  return check_done();
}
