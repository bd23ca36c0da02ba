// Kabsch alignment of two point clouds through Eigen's Jacobi SVD, and a dynamic SVD's singular values.
// FLAGS: -I/usr/include/eigen3
// SLOW: its derivatives take long to optimise
#include "check.h"
#include <Eigen/LU>
#include <Eigen/SVD>

using namespace Eigen;
using Cloud = Matrix<double, 3, 4>;

double misfit(const double *coordinates) {
  Cloud moving = Map<const Cloud>(coordinates), target;
  target << 0, 1, 0, 0.2, 0, 0, 2, 0.3, 0, 0, 0, 3;
  moving.colwise() -= moving.rowwise().mean().eval();
  target.colwise() -= target.rowwise().mean().eval();

  JacobiSVD<Matrix3d> svd(target * moving.transpose(), ComputeFullU | ComputeFullV);
  Vector3d signs(1, 1, (svd.matrixU() * svd.matrixV().transpose()).determinant() < 0 ? -1 : 1);
  Matrix3d rotation = svd.matrixU() * signs.asDiagonal() * svd.matrixV().transpose();

  MatrixXd shape = moving.transpose();
  VectorXd extents = shape.jacobiSvd().singularValues();
  return (rotation * moving - target).squaredNorm() + rotation(0, 1) + extents[2] / extents[0];
}

int main() {
  double coordinates[] = {0.1, 0.2, -0.1, 0.9, 0.7, 0.1, -0.8, 1.9, 0.4, 0.5, -0.3, 2.6},
         gradient[12] = {};
  __enzyme_autodiff((void *)misfit, enzyme_dup, coordinates, gradient);
  for (int i = 0; i < 12; ++i) {
    double direction[12] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)misfit, enzyme_dup, coordinates, direction);
    CHECK_FD(gradient[i], misfit(coordinates), coordinates[i]);
    CHECK_FD(slope, misfit(coordinates), coordinates[i]);
  }
  return check_done();
}
