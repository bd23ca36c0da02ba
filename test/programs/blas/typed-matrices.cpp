// The typed interface takes Jacobians and Hessians at a width, also through updates in place.
// FLAGS: -lopenblas
#define OWN_DECLARATIONS
#include "check.h"

#include <array>
#include <cblas.h>
#include <kinase/kinase.hpp>

using Pair = std::array<double, 2>;
static const double a[4] = {1, 2, 3, 4};

static Pair residual(const Pair &x) {
  Pair r = {5, 6};
  cblas_dgemv(CblasRowMajor, CblasNoTrans, 2, 2, 1, a, 2, x.data(), 1, -1, r.data(), 1);
  return r;
}

static double misfit(const Pair &x) {
  Pair r = residual(x);
  return cblas_ddot(2, r.data(), 1, r.data(), 1);
}

int main() {
  auto jacobian = kinase::jacobian(residual, Pair{1, 2});
  auto hessian = kinase::hessian(misfit, Pair{1, 2});
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++) {
      CHECK_EQ(jacobian[i][j], a[2 * i + j]);
      CHECK_EQ(hessian[i][j], 2 * (a[i] * a[j] + a[2 + i] * a[2 + j]));
    }
  return check_done();
}
