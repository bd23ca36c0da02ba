// QR decompositions of triangular and diagonal matrices, for which Eigen skips its reflections.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "slopes.h"
#include <Eigen/QR>

using namespace Eigen;
using Point = std::array<double, 4>;

// The first element is on the diagonal, the second above it, and the others below.
static MatrixXd matrix(const double *p, int rows, int columns) {
  MatrixXd a = MatrixXd::Zero(rows, columns);
  for (int i = 0; i < columns; ++i)
    a(i, i) = 1 + i;
  a(0, 0) = p[0];
  a(0, 1) = p[1];
  a(1, 0) = p[2];
  a(rows - 1, 1) = p[3];
  return a;
}

template <class Decomposition> double least_squares(const double *p) {
  VectorXd x = Decomposition(matrix(p, 3, 2)).solve(VectorXd{{1, 2, 3}});
  return x[0] + 2 * x[1];
}

// Fifty columns are more than a block.
template <int Size> double factors(const double *p) {
  HouseholderQR<MatrixXd> qr(matrix(p, Size, Size));
  MatrixXd q = MatrixXd::Identity(Size, Size);
  q.applyOnTheLeft(qr.householderQ());
  return q(0, 0) * (q(1, 0) + qr.matrixQR()(0, 1) + qr.matrixQR()(0, Size - 1)) +
         q(1, 1) * q(Size - 1, 1);
}

// The matrix stays triangular, so its factors keep the signs that Eigen gives to such a one.
double signs(const double *p) {
  double upper[] = {p[0], p[1], 0, 0};
  HouseholderQR<MatrixXd> qr(matrix(upper, 3, 3));
  return qr.matrixQR()(0, 0) * qr.matrixQR()(0, 1) + qr.matrixQR()(0, 0);
}

int main() {
  for (Point p : {Point{3, 0, 0, 0}, Point{-3, 1, 0, 0}, Point{3, 1, 0.5, 0.25}}) {
    check_both_modes<least_squares<HouseholderQR<MatrixXd>>>(p);
    check_gradient<least_squares<FullPivHouseholderQR<MatrixXd>>>(p);
    check_gradient<factors<3>>(p);
    check_tangents<factors<50>>(p, 1e-14);
    check_tangents<signs>(p);
  }
  return check_done();
}
