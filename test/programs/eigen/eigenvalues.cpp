// Functions of a symmetric matrix, at repeated eigenvalues, at diagonal matrices and elsewhere.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "slopes.h"
#include <Eigen/Eigenvalues>

using namespace Eigen;
using Point = std::array<double, 6>;

// The upper triangle is not read.
template <class M> M lower(const double *p) {
  return M{{p[0], 7, 7}, {p[3], p[1], 7}, {p[4], p[5], p[2]}};
}

double trace_of_exponential(const double *p) {
  SelfAdjointEigenSolver<MatrixXd> solver(lower<MatrixXd>(p), EigenvaluesOnly);
  return exp(solver.eigenvalues()[0]) + exp(solver.eigenvalues()[1]) + exp(solver.eigenvalues()[2]);
}

double square_root(const double *p) {
  MatrixXd root = SelfAdjointEigenSolver<MatrixXd>(lower<MatrixXd>(p)).operatorSqrt();
  return root(0, 1) + 2 * root(0, 2) + 3 * root(1, 2) + root(0, 0);
}

template <bool IsDirect> double logarithm(const double *p) {
  SelfAdjointEigenSolver<Matrix3d> solver;
  IsDirect ? solver.computeDirect(lower<Matrix3d>(p)) : solver.compute(lower<Matrix3d>(p));
  const Matrix3d &v = solver.eigenvectors();
  double sum = 0;
  for (int k = 0; k < 3; ++k)
    sum += v(0, k) * log(solver.eigenvalues()[k]) * (v(0, k) + v(1, k) + 2 * v(2, k));
  return sum;
}

// It reads the Cholesky factor of the masses.
double lowest_mode(const double *p) {
  MatrixXd masses{{1, 0, 0}, {p[3], 2, 0}, {p[4], 0, 5}};
  GeneralizedSelfAdjointEigenSolver<MatrixXd> solver(lower<MatrixXd>(p), masses,
                                                     EigenvaluesOnly | Ax_lBx);
  return solver.eigenvalues()[0];
}

int main() {
  for (Point p :
       {Point{1, 1, 1}, Point{2, 2, 2, 1, 1, 1}, Point{1, 3, 2}, Point{1, 3, 2, 0.3, -0.2, 0.4}}) {
    check_both_modes<trace_of_exponential>(p);
    check_second_order<trace_of_exponential>(p);
    check_both_modes<square_root>(p);
    check_both_modes<logarithm<false>>(p, 1e-7);
  }
  check_both_modes<trace_of_exponential>(Point{});
  check_both_modes<logarithm<true>>(Point{1, 3, 2});
  check_gradient<lowest_mode>(Point{1, 3, 2, 0.3, -0.2, 0.4});
  return check_done();
}
