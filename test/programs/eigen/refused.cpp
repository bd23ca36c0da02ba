// An iterative solver whose matrix has no rule is refused.
// FLAGS: -gline-tables-only -I/usr/include/eigen3
// ERROR: an iterative solver has no derivative for this type of matrix
// LEVELS: O0
#include "check.h"
#include <Eigen/IterativeLinearSolvers>

using namespace Eigen;

double response(double load) {
  MatrixXcd a = MatrixXcd::Identity(2, 2);
  ConjugateGradient<MatrixXcd, Lower | Upper> solver(a);
  VectorXcd u = solver.solve(VectorXcd::Constant(2, load));
  return u[0].real();
}

int main() {
  return __enzyme_autodiff<double>((void *)response, 1.0) > 0; // HERE
}
