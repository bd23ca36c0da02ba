// Solvers of GSL and of SUNDIALS, which call back into the program.
// FLAGS: -lgsl -lgslcblas -lsundials_kinsol -lsundials_nvecserial -lsundials_sunmatrixdense -lsundials_sunlinsoldense
#include "check.h"
#include <gsl/gsl_errno.h>
#include <gsl/gsl_roots.h>
#include <kinase/solvers.h>
#include <kinsol/kinsol.h>
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunmatrix/sunmatrix_dense.h>

static double excess(double x, void *data) { return x * exp(x) - *(double *)data; }
static void lambert(int n, const double *x, double *y, void *data) { *y = excess(*x, data); }

static int brent(int n, double *x, void *data) {
  gsl_function f = {excess, data};
  gsl_root_fsolver *s = gsl_root_fsolver_alloc(gsl_root_fsolver_brent);
  gsl_root_fsolver_set(s, &f, 0, 10);
  int status = GSL_CONTINUE;
  for (int i = 0; i < 100 && status == GSL_CONTINUE; i++) {
    gsl_root_fsolver_iterate(s);
    status = gsl_root_test_interval(s->x_lower, s->x_upper, 0, 1e-14);
  }
  *x = gsl_root_fsolver_root(s);
  gsl_root_fsolver_free(s);
  return status;
}

static double lambert_w(double z) {
  double x;
  return kinase_root(1, &x, lambert, brent, &z) ? NAN : x;
}

// A circle of radius p[0] meets the parabola y = p[1] x².
static void crossing(int n, const double *x, double *y, void *data) {
  const double *p = data;
  y[0] = x[0] * x[0] + x[1] * x[1] - p[0] * p[0];
  y[1] = x[1] - p[1] * x[0] * x[0];
}

static int for_kinsol(N_Vector x, N_Vector y, void *data) {
  crossing(2, N_VGetArrayPointer(x), N_VGetArrayPointer(y), data);
  return 0;
}

static int newton(int n, double *x, void *data) {
  SUNContext context;
  SUNContext_Create(NULL, &context);
  N_Vector u = N_VMake_Serial(n, x, context), scale = N_VClone(u);
  SUNMatrix matrix = SUNDenseMatrix(n, n, context);
  SUNLinearSolver dense = SUNLinSol_Dense(u, matrix, context);
  void *kinsol = KINCreate(context);
  N_VConst(1, scale);
  KINInit(kinsol, for_kinsol, u);
  KINSetUserData(kinsol, data);
  KINSetLinearSolver(kinsol, dense, matrix);
  KINSetFuncNormTol(kinsol, 1e-13);
  KINSetScaledStepTol(kinsol, 1e-15);
  int status = KINSol(kinsol, u, KIN_LINESEARCH, scale, scale);
  KINFree(&kinsol);
  SUNLinSolFree(dense);
  SUNMatDestroy(matrix);
  N_VDestroy(scale);
  N_VDestroy(u);
  SUNContext_Free(&context);
  return status < 0 ? status : 0;
}

static double height(double *p, double *guess) {
  return kinase_root(2, guess, crossing, newton, p) ? NAN : guess[1];
}

int main(void) {
  double z = 2, w = lambert_w(z);
  CHECK_EQ(__enzyme_autodiff((void *)lambert_w, z), w / z / (1 + w));
  CHECK_EQ(__enzyme_fwddiff((void *)lambert_w, z, 1.0), w / z / (1 + w));

  // The second round starts at the solution, where KINSOL takes no step.
  double p[2] = {2, 0.5}, guess[2] = {1, 1};
  for (int round = 0; round < 2; round++) {
    double gradient[2] = {0}, direction[2] = {0, 1};
    __enzyme_autodiff((void *)height, p, gradient, enzyme_const, guess);
    double tangent = __enzyme_fwddiff((void *)height, p, direction, enzyme_const, guess);
    double y = guess[1], by_y = 1 / p[1] + 2 * y;
    CHECK_NEAR(gradient[0], 2 * p[0] / by_y, 1e-10);
    CHECK_NEAR(gradient[1], y / p[1] / p[1] / by_y, 1e-10);
    CHECK_NEAR(tangent, y / p[1] / p[1] / by_y, 1e-10);
  }
  return check_done();
}
