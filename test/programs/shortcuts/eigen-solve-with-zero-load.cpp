// Eigen's Cholesky and LU solves of a well-conditioned system whose right-hand side has a zero in it.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "check.h"
#include <Eigen/Cholesky>
#include <Eigen/LU>

static Eigen::MatrixXd stiffness() { return Eigen::MatrixXd{{4, 1}, {1, 3}}; }

double by_cholesky(double load) {
  Eigen::VectorXd b{{load, 5.0}};
  return stiffness().llt().solve(b)(0);
}

double by_lu(double load) {
  Eigen::VectorXd b{{load, 5.0}};
  return stiffness().partialPivLu().solve(b)(0);
}

int main() {
  for (double load : {1.0, 0.0}) {
    CHECK_EQ(__enzyme_fwddiff<double>((void *)by_cholesky, load, 1.0), 3.0 / 11);
    CHECK_EQ(__enzyme_autodiff<double>((void *)by_cholesky, load), 3.0 / 11);
    CHECK_EQ(__enzyme_autodiff<double>((void *)by_lu, load), 3.0 / 11);
  }
  return check_done();
}
