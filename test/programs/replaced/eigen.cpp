// Eigen's dynamic vectors and matrices as outputs and states, also from its own aligned allocator.
// FLAGS: -I/usr/include/eigen3 -DEIGEN_MALLOC_ALREADY_ALIGNED=0
// SLOW: Eigen takes long to optimise
#include "check.h"
#include <Eigen/Core>

using Eigen::VectorXd;

static VectorXd squares(const VectorXd &x) { return x.array().square(); }

static void assigned(const VectorXd *x, VectorXd *y) { *y = squares(*x); }

static void stepped(VectorXd *x) {
  for (int step = 0; step < 2; step++)
    *x = squares(*x);
}

int main() {
  for (int n = 1; n < 12; n++)
    for (int length : {n, 0}) {
      VectorXd x = VectorXd::Constant(n, 3), dx = VectorXd::Zero(n), y(length), dy = x;
      __enzyme_autodiff((void *)assigned, &x, &dx, &y, &dy);
      CHECK_EQ(dx.sum(), 18 * n);
      CHECK_EQ(dy.sum(), 0);
      __enzyme_autodiff((void *)stepped, &x, &dx);
      CHECK_EQ(dx.sum(), 18 * 108 * n);
    }
  return check_done();
}
