// Iterative solvers: at a load that is an eigenvector or zero, from a perfect guess, and elsewhere.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "chain.h"
#include <Eigen/IterativeLinearSolvers>

using namespace Eigen;
using Stiffness = SparseMatrix<double>;

// The second solve starts at its solution, and has an expression for its load.
double by_conjugate_gradients(const double *p) {
  Stiffness a(links, links);
  VectorXd b(links);
  assemble(a, p);
  set_load(b, p);
  ConjugateGradient<Stiffness> solver(a);
  VectorXd u = solver.solve(b);
  u = solver.solveWithGuess(b * (1 + p[1]), u);
  return u[7] * u[2];
}

// One load is zero. The matrix changes before the reverse sweep.
double by_bicgstab(const double *p) {
  Stiffness a(links, links);
  MatrixXd b(links, 2);
  assemble(a, p);
  set_load(b.col(0), p);
  set_load(b.col(1), p, 0);
  BiCGSTAB<Stiffness> solver(a);
  solver.setTolerance(1e-14);
  MatrixXd u = solver.solve(b);
  a.coeffRef(0, 0) = 5;
  return u(7, 0) + u(1, 1);
}

double by_least_squares(const double *p) {
  MatrixXd a{{1, p[0]}, {p[1], 2}, {0, p[0]}};
  VectorXd b{{1, p[2], 3}};
  LeastSquaresConjugateGradient<MatrixXd> solver(a);
  VectorXd x = solver.solve(2 * b);
  return x[0] + x[1];
}

// A program that asks for the status may throw a solution away.
template <bool GivesUp> double in_one_step(const double *p) {
  Stiffness a(links, links);
  VectorXd b(links);
  assemble(a, p);
  set_load(b, p);
  ConjugateGradient<Stiffness> solver(a);
  VectorXd u = solver.setMaxIterations(1).solve(b);
  if (solver.info() != Success && !GivesUp)
    u = solver.setMaxIterations(100).solve(b);
  return u[7];
}

int main() {
  for (Point p : {Point{0, 0, 0}, Point{0.1, 0.2, 0.3}}) {
    check_both_modes<by_conjugate_gradients>(p);
    check_both_modes<by_bicgstab>(p);
    check_both_modes<by_least_squares>(p);
    check_second_order<by_least_squares>(p);
    check_lanes<by_least_squares>(p);
  }
  Point p = {0.1, 0.2, 0.3};
  check_gradient<in_one_step<false>>(p);
  CHECK_EQ(std::isnan(first_slope<in_one_step<true>, 3>(p.data())), true);
  return check_done();
}
