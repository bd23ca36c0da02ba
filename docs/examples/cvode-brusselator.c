// Integrates a stiff reaction-diffusion system with CVODE, and gives KLU its sparse Jacobian.
// FLAGS: -I/usr/include/suitesparse -lsundials_cvode -lsundials_sunlinsolklu
#include <kinase/sparse.h>

#include <cvode/cvode.h>
#include <math.h>
#include <nvector/nvector_serial.h>
#include <stdio.h>
#include <sunlinsol/sunlinsol_klu.h>

enum { CELLS = 500, UNKNOWNS = 2 * CELLS };

struct Model {
  double diffusion;
  kinase_sparse *jacobian;
};

// The Brusselator, with two concentrations in each cell and fixed ones at the walls.
static void rates(const double *y, double *change, const struct Model *model) {
  static const double wall[] = {1, 3};
  for (int i = 0; i < UNKNOWNS; i += 2) {
    double made = y[i] * y[i] * y[i + 1] - 3 * y[i];
    change[i] = 1 + made - y[i];
    change[i + 1] = -made;
    for (int k = i; k < i + 2; k++) {
      double left = i > 0 ? y[k - 2] : wall[k - i],
             right = i + 2 < UNKNOWNS ? y[k + 2] : wall[k - i];
      change[k] += model->diffusion * (left - 2 * y[k] + right);
    }
  }
}
KINASE_JACOBIAN(rates_jacobian, rates);

static int right_side(double t, N_Vector y, N_Vector change, void *model) {
  rates(N_VGetArrayPointer(y), N_VGetArrayPointer(change), model);
  return 0;
}

static int jacobian(double t, N_Vector y, N_Vector change, SUNMatrix matrix, void *model,
                    N_Vector work1, N_Vector work2, N_Vector work3) {
  kinase_sparse *own = ((struct Model *)model)->jacobian;
  kinase_sparse_evaluate(own, N_VGetArrayPointer(y));
  kinase_sparse_csc(own, SM_INDEXPTRS_S(matrix), SM_INDEXVALS_S(matrix), SM_DATA_S(matrix),
                    SM_NNZ_S(matrix));
  return 0;
}

int main(void) {
  SUNContext context;
  SUNContext_Create(NULL, &context);
  N_Vector y = N_VNew_Serial(UNKNOWNS, context);
  for (int i = 0; i < CELLS; i++) {
    NV_Ith_S(y, 2 * i) = 1 + sin(2 * M_PI * (i + 1) / (CELLS + 1));
    NV_Ith_S(y, 2 * i + 1) = 3;
  }

  struct Model model = {0.02 * (CELLS + 1) * (CELLS + 1)};
  model.jacobian = kinase_sparse_new(&rates_jacobian, UNKNOWNS, UNKNOWNS, &model);
  kinase_sparse_widen(model.jacobian, N_VGetArrayPointer(y));
  sunindextype count = (sunindextype)kinase_sparse_count(model.jacobian);
  SUNMatrix matrix = SUNSparseMatrix(UNKNOWNS, UNKNOWNS, count, CSC_MAT, context);
  SUNLinearSolver klu = SUNLinSol_KLU(y, matrix, context);

  void *solver = CVodeCreate(CV_BDF, context);
  CVodeInit(solver, right_side, 0, y);
  CVodeSetUserData(solver, &model);
  CVodeSStolerances(solver, 1e-6, 1e-8);
  CVodeSetLinearSolver(solver, klu, matrix);
  CVodeSetJacFn(solver, jacobian);
  double t;
  int status = CVode(solver, 10, y, &t, CV_NORMAL);
  printf("%ld entries in %zu colours; u = %.3f in the middle at t = %g\n", (long)count,
         kinase_sparse_column_colours(model.jacobian), NV_Ith_S(y, CELLS), t);

  CVodeFree(&solver);
  SUNLinSolFree(klu);
  SUNMatDestroy(matrix);
  kinase_sparse_free(model.jacobian);
  N_VDestroy(y);
  SUNContext_Free(&context);
  return status != CV_SUCCESS;
}
