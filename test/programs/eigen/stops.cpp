// Where no derivative can be had, the program stops and says why. Nearby it is right.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "slopes.h"
#include <Eigen/Eigenvalues>
#include <Eigen/IterativeLinearSolvers>
#include <Eigen/LU>
#include <csignal>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

using namespace Eigen;
using Point = std::array<double, 2>;

template <Function f> void check_stop(Point p, const char *cause) {
  int ends[2], status = 0;
  char message[2000] = "";
  CHECK_EQ(pipe(ends), 0);
  if (fork() == 0) {
    dup2(ends[1], STDERR_FILENO);
    first_slope<f, 2>(p.data());
    _exit(0);
  }
  close(ends[1]);
  wait(&status);
  CHECK_EQ(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT, true);
  CHECK_EQ(read(ends[0], message, sizeof message - 1) > 0 && strstr(message, cause), true);
}

// It is singular at p[0] = 0, where the load is still in its range.
double floating_spring(const double *p) {
  MatrixXd a{{1 + p[0], -1}, {-1, 1}};
  ConjugateGradient<MatrixXd, Lower | Upper> solver(a);
  VectorXd u = solver.setMaxIterations(p[1] > 0 ? 10 : 1).solve(VectorXd{{1, -1}});
  return u[0] + 2 * u[1];
}

double first_mode(const double *p) {
  SelfAdjointEigenSolver<Matrix2d> solver;
  solver.computeDirect(Matrix2d{{1, p[0]}, {p[0], p[1]}});
  return solver.eigenvectors()(0, 0) * solver.eigenvectors()(1, 0);
}

double schur_form(const double *p) {
  return RealSchur<Matrix2d>(Matrix2d{{1, 1}, {p[0], p[1]}}, false).matrixT()(0, 0);
}

double determinant(const double *p) {
  return Matrix2d{{p[0], 1}, {p[1], 2}}.partialPivLu().determinant();
}

int main() {
  check_gradient<floating_spring>(Point{0.5, 1});
  check_stop<floating_spring>({0.5, -1}, "did not converge");
  check_stop<floating_spring>({0, 1}, "is not unique");
  check_gradient<first_mode>(Point{0, 2});
  check_stop<first_mode>({0, 1}, "vectors of repeated eigenvalues");
  check_gradient<schur_form>(Point{0.5, 3});
  check_stop<schur_form>({0, 3}, "skips the zeros");
  check_gradient<determinant>(Point{1, 2});
  check_stop<determinant>({0, 0}, "use fullPivLu");
  return check_done();
}
