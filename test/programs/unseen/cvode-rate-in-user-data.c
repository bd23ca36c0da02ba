// A decay solved by CVODE, differentiated by the rate that it gets as user data.
// The solver has no body, so it can't be differentiated.
// FLAGS: -lsundials_cvode -lsundials_nvecserial
// FLAGS: -g
// ERROR: active data passes through 'CVodeSetUserData'
#include "check.h"
#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunmatrix/sunmatrix_dense.h>

static int decay(double t, N_Vector y, N_Vector dy, void *rate) {
  NV_Ith_S(dy, 0) = -*(double *)rate * NV_Ith_S(y, 0);
  return 0;
}

double remaining(double start, double rate) {
  SUNContext context;
  SUNContext_Create(NULL, &context);
  N_Vector y = N_VNew_Serial(1, context);
  NV_Ith_S(y, 0) = start;
  void *solver = CVodeCreate(CV_BDF, context);
  CVodeInit(solver, decay, 0, y);
  CVodeSStolerances(solver, 1e-11, 1e-13);
  CVodeSetUserData(solver, &rate); // HERE
  SUNMatrix matrix = SUNDenseMatrix(1, 1, context);
  CVodeSetLinearSolver(solver, SUNLinSol_Dense(y, matrix, context), matrix);
  double t;
  CVode(solver, 1, y, &t, CV_NORMAL);
  return NV_Ith_S(y, 0);
}

int main(void) {
  CHECK_NEAR(__enzyme_autodiff((void *)remaining, enzyme_const, 2.0, 0.7), -2 * exp(-0.7), 1e-6);
  return check_done();
}
