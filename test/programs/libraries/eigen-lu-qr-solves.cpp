// A pivoted LU solve for spring displacements followed by a QR least-squares line fit through them.
// FLAGS: -I/usr/include/eigen3
// SLOW: its derivatives take long to optimise
#include "check.h"
#include <Eigen/LU>
#include <Eigen/QR>

using namespace Eigen;

double fitted_slope(const VectorXd &stiffness) {
  const Index n = stiffness.size();
  MatrixXd K = MatrixXd::Zero(n, n);
  K(0, 0) = stiffness[0];
  for (Index e = 1; e < n; ++e)
    K.block<2, 2>(e - 1, e - 1) += stiffness[e] * (Matrix2d() << 1, -1, -1, 1).finished();
  VectorXd u = K.partialPivLu().solve(VectorXd::Ones(n));

  MatrixXd design(n, 2);
  design.col(0).setOnes();
  design.col(1) = VectorXd::LinSpaced(n, 0, 1) + 0.1 * u;
  VectorXd line = design.householderQr().solve(u);
  return line[1];
}

int main() {
  VectorXd stiffness(5), gradient = VectorXd::Zero(5);
  stiffness << 4, 2.5, 3, 1.5, 2;
  __enzyme_autodiff((void *)fitted_slope, enzyme_dup, &stiffness, &gradient);
  for (int i = 0; i < 5; ++i)
    CHECK_FD(gradient[i], fitted_slope(stiffness), stiffness[i]);
  return check_done();
}
