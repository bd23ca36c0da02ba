// Functions of a singular value decomposition at the identity, at diagonal matrices and elsewhere.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "slopes.h"
#include <Eigen/SVD>

using namespace Eigen;
using Point = std::array<double, 4>;
using Square = JacobiSVD<Matrix2d>;

double energy(const double *p) {
  Vector2d stretches = Square(Matrix2d(p)).singularValues();
  return pow(stretches[0], 3) + pow(stretches[1], 3);
}

double rotation(const double *p) {
  JacobiSVD<Matrix2d, NoQRPreconditioner> svd(Matrix2d(p), ComputeFullU | ComputeFullV);
  return svd.matrixU().row(1).dot(svd.matrixV().row(0));
}

// An element of log(F^T F) / 2.
double strain(const double *p) {
  Square svd(Matrix2d(p), ComputeFullV);
  double sum = 0;
  for (int k = 0; k < 2; ++k)
    sum += svd.matrixV()(0, k) * log(svd.singularValues()[k]) * svd.matrixV()(1, k);
  return sum;
}

// The shortest solution of a wide system.
double shortest(const double *p) {
  Matrix<double, 2, 3> a{{p[0], p[2], 0}, {p[1], p[3], p[1] * p[2]}};
  Vector3d x = a.jacobiSvd(ComputeFullU | ComputeFullV).solve(Vector2d(1, 2));
  return x[0] + 2 * x[1] + 3 * x[2];
}

// The normal of a plane, and a vector in it.
double plane(const double *p) {
  MatrixXd a{{p[0] + 2, p[2]}, {p[1], p[3]}, {p[1], p[2]}};
  JacobiSVD<MatrixXd, HouseholderQRPreconditioner> svd(a, ComputeFullU);
  const MatrixXd &u = svd.matrixU();
  return u(0, 2) * u(2, 2) + u(1, 2) * u(2, 2) + u(0, 0) * (u(1, 0) + u(2, 0));
}

// The plane that fits many points, which lie in it if p[1] is 0. A full U would take 80 GB.
double fitted_plane(const double *p) {
  constexpr int points = 100000;
  MatrixX3d a(points, 3);
  for (int i = 0; i < points; ++i) {
    double x = i % 5 - 2, y = i % 7 - 3;
    a.row(i) << x, y, p[0] * x + p[2] * y + p[1] * (i % 3 + x);
  }
  JacobiSVD<MatrixX3d> svd(a, ComputeFullV);
  return svd.matrixV()(0, 2) / svd.matrixV()(2, 2);
}

int main() {
  check_gradient<fitted_plane>(Point{1, 0, 0.5});
  check_gradient<fitted_plane>(Point{1, 0.3, 0.5});
  for (Point p : {Point{1, 0, 0, 1}, Point{2, 0, 0, 1}, Point{0.6, 0.8, -0.8, 0.6},
                  Point{1.2, 0.3, -0.1, 0.7}}) {
    check_both_modes<energy>(p);
    check_second_order<energy>(p);
    check_both_modes<rotation>(p);
    check_second_order<rotation>(p);
    check_both_modes<strain>(p, 1e-7);
    check_lanes<strain>(p);
    check_both_modes<shortest>(p);
    check_both_modes<plane>(p);
  }
  return check_done();
}
