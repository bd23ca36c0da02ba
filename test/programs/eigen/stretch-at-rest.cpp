// A smooth strain energy, written with singular values, at an undeformed and at a diagonal state.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "check.h"
#include <Eigen/SVD>

double twist(double shear, double stretch) {
  Eigen::Matrix2d f{{stretch, shear}, {0, 1}};
  Eigen::JacobiSVD<Eigen::Matrix2d> svd(f, Eigen::ComputeFullU | Eigen::ComputeFullV);
  Eigen::Matrix2d rotation = svd.matrixU() * svd.matrixV().transpose();
  return rotation(0, 1);
}

int main() {
  for (double shear : {0.3, 0.0})
    for (double stretch : {2.0, 1.0}) {
      double gradient = __enzyme_autodiff<double>((void *)twist, shear, enzyme_const, stretch);
      CHECK_FD(gradient, twist(shear, stretch), shear);
    }
  return check_done();
}
