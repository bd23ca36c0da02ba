// Sparse Cholesky solvers: with zeros in the load, factorised again, and factorised beforehand.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "chain.h"
#include <Eigen/SparseCholesky>

using namespace Eigen;
using Stiffness = SparseMatrix<double>;

// The matrix is gone before the solves, which are in place.
double time_steps(const double *p) {
  SimplicialLDLT<Stiffness> solver;
  {
    Stiffness a(links, links);
    assemble(a, p);
    solver.compute(a);
  }
  VectorXd u(links);
  set_load(u, p, p[0]);
  for (int step = 0; step < 3; ++step)
    u = solver.solve(u);
  return u[7] / 1000;
}

double refactorised(const double *p) {
  Stiffness a(links, links);
  MatrixXd b(links, 2);
  assemble(a, p);
  set_load(b.col(0), p);
  set_load(b.col(1), p, 0);
  SimplicialLLT<Stiffness, Upper> solver;
  solver.analyzePattern(a);
  double sum = 0;
  for (int step = 0; step < 3; ++step) {
    solver.factorize(a);
    MatrixXd u = solver.solve(b);
    a.coeffRef(2, 2) += 0.1 * u(4, 0) + u(1, 1);
    sum += u(7, 0);
  }
  return sum;
}

static const SimplicialLDLT<Stiffness> *ready;

double with_constant_solver(const double *p) {
  VectorXd b(links);
  set_load(b, p, p[0]);
  VectorXd u = ready->solve(b);
  return u[7];
}

int main() {
  for (Point p : {Point{0, 0, 0}, Point{0.1, 0.2, 0.3}}) {
    check_both_modes<time_steps>(p);
    check_second_order<time_steps>(p);
    check_lanes<time_steps>(p);
    check_both_modes<refactorised>(p);
    Stiffness a(links, links);
    assemble(a, p.data());
    SimplicialLDLT<Stiffness> solver(a);
    ready = &solver;
    check_both_modes<with_constant_solver>(p);
  }
  return check_done();
}
