// Sparse LU and QR solves, also of a matrix whose stored entries are zero off the diagonal.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "chain.h"
#include <Eigen/SparseLU>
#include <Eigen/SparseQR>

using namespace Eigen;
using Coupling = SparseMatrix<double>;

// The solver is factorised twice. Away from p = 0, LU has to pivot.
template <class Solver> double solved(const double *p) {
  Coupling a(links, links);
  for (int i = 0; i < links; ++i) {
    a.insert(i, i) = 2 + p[0] + i % 3;
    a.insert(i, (i + 1) % links) = p[0];
    a.insert(i, (i + 5) % links) = i % 2 ? 40 * p[1] : p[1];
  }
  a.makeCompressed();
  VectorXd u(links);
  set_load(u, p, p[0]);
  u[6] += 1;
  Solver solver;
  solver.analyzePattern(a);
  for (int step = 0; step < 2; ++step) {
    solver.factorize(a);
    u = solver.solve(VectorXd(u));
    a.coeffRef(5, 5) += u[6];
  }
  return u[7] + 2 * u[5] + u[6] + u[1];
}

int main() {
  for (Point p : {Point{0, 0, 0}, Point{0.1, 0.2, 0.3}}) {
    check_both_modes<solved<SparseLU<Coupling>>>(p);
    check_second_order<solved<SparseLU<Coupling>>>(p);
    check_gradient<solved<SparseQR<Coupling, COLAMDOrdering<int>>>>(p);
  }
  return check_done();
}
