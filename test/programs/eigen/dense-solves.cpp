// Dense solves that reuse their factors: with pivoting, with zeros in the load, and at the identity.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "slopes.h"
#include <Eigen/Cholesky>
#include <Eigen/LU>

using namespace Eigen;
using Point = std::array<double, 4>;
using ByRows = Matrix<double, Dynamic, Dynamic, RowMajor>;

// Away from p = 0 it is not symmetric, and both kinds of pivoting move every row.
static MatrixXd matrix(const double *p, double coupling) {
  return MatrixXd{{1 + 2 * p[0], p[1], p[2]},
                  {p[2] * coupling, 1 + p[0] * p[0], p[1] * p[0]},
                  {p[1], p[2] * coupling * coupling, 1 + 9 * p[0]}};
}

// The solver is factorised twice, and solves in place.
template <class Solver, int Coupling> double solved(const double *p) {
  Solver solver;
  MatrixXd a = matrix(p, Coupling), x{{p[3], 1}, {1, 0}, {0, 2}};
  for (int step = 0; step < 2; ++step) {
    x = solver.compute(a).solve(x);
    a(1, 1) += x(0, 0) * x(0, 0);
  }
  return x(0, 0) + 2 * x(1, 0) + 3 * x(2, 0) + x(0, 1) * x(2, 1);
}

int main() {
  for (Point p : {Point{}, Point{0.3, 0.1, 0.2, 0.5}}) {
    check_both_modes<solved<PartialPivLU<MatrixXd>, 10>>(p);
    check_second_order<solved<PartialPivLU<MatrixXd>, 10>>(p);
    check_both_modes<solved<LLT<ByRows>, 1>>(p);
    check_both_modes<solved<LDLT<MatrixXd, Upper>, 1>>(p);
  }
  return check_done();
}
