// Natural frequencies and a mode shape of a spring chain from Eigen's self-adjoint eigensolver and LLT.
// FLAGS: -I/usr/include/eigen3
// SLOW: its derivatives take long to optimise
#include "check.h"
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

using namespace Eigen;

double resonance(const double *springs) {
  const int n = 4;
  MatrixXd stiffness = MatrixXd::Zero(n, n);
  for (int i = 0; i < n; ++i) {
    stiffness(i, i) += springs[i];
    if (i > 0) {
      stiffness(i - 1, i - 1) += springs[i];
      stiffness(i, i - 1) = stiffness(i - 1, i) = -springs[i];
    }
  }
  SelfAdjointEigenSolver<MatrixXd> modes(stiffness);
  if (modes.info() != Success)
    return 0;
  VectorXd frequencies = modes.eigenvalues().cwiseSqrt();
  double tip_share = std::pow(modes.eigenvectors()(n - 1, 0), 2);
  double sag = stiffness.llt().solve(VectorXd::Ones(n)).maxCoeff();
  return frequencies[1] / frequencies[0] + tip_share + 0.1 * sag;
}

int main() {
  double springs[] = {4, 2.5, 3, 1.5}, gradient[4] = {};
  __enzyme_autodiff((void *)resonance, enzyme_dup, springs, gradient);
  for (int i = 0; i < 4; ++i) {
    double direction[4] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)resonance, enzyme_dup, springs, direction);
    CHECK_FD(gradient[i], resonance(springs), springs[i]);
    CHECK_FD(slope, resonance(springs), springs[i]);
  }
  return check_done();
}
