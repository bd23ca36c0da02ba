// An entry that appears at a later point is found, wherever it lies and whatever came before.
// FLAGS: -lopenblas
#include "sparse-check.h"

double cblas_ddot(int n, const double *x, int step, const double *y, int other_step);

enum { N = 100 };

struct Contact {
  int row, column;
  double slope;
};

// BLAS makes the trace give up, so the pattern is probed. The ends are far larger than the rest.
static void probed(const double *u, double *r, const struct Contact *contact) {
  static const double weights[] = {-1, 2, -1};
  r[0] = 1e6 * u[0];
  r[N - 1] = 1e6 * u[N - 1];
  for (int i = 1; i < N - 1; i++)
    r[i] = cblas_ddot(3, weights, 1, u + i - 1, 1);
  if (u[contact->column] > 1)
    r[contact->row] += contact->slope * u[contact->column];
}
KINASE_JACOBIAN(of_probed, probed);

static void rounded(const double *u, double *r, const struct Contact *contact) {
  for (int i = 1; i < N - 1; i++)
    r[i] = 2.1f * (float)u[i] - (float)u[i - 1] - (float)u[i + 1];
  if (u[contact->column] > 1)
    r[contact->row] += contact->slope * u[contact->column];
}
KINASE_FORWARD_JACOBIAN(of_rounded, rounded);

static void check_contacts(const struct kinase_sparse_function *function, double slope) {
  for (int row = 5; row < 45; row += 2)
    for (int column = 50; column < 90; column += 2) {
      struct Contact contact = {row, column, slope};
      double u[N] = {0};
      kinase_sparse *matrix = kinase_sparse_new(function, N, N, &contact);
      kinase_sparse_evaluate(matrix, u);
      u[column] = 2;
      CHECK_EQ(kinase_sparse_evaluate(matrix, u), 1);
      expand(matrix);
      CHECK_NEAR(dense[row][column], slope, 1e-6);
      CHECK_EQ(dense[row][row - 1], -1);
      kinase_sparse_free(matrix);
    }
}

static void saturated(const double *u, double *r, const void *unused) {
  r[0] = u[0] / sqrt(1 + u[0] * u[0]);
  r[1] = 1e6 * u[1] + u[2];
  r[2] = u[2];
  r[3] = u[3];
  if (u[3] > 1)
    r[1] += 0.5 * u[3];
}
KINASE_FORWARD_JACOBIAN(of_saturated, saturated);

// One row that has lost its digits does not loosen the check of another.
static void check_after_noise(double far) {
  kinase_sparse *matrix = kinase_sparse_new(&of_saturated, 4, 4, NULL);
  kinase_sparse_evaluate(matrix, (double[]){far, 1, 1, 0});
  kinase_sparse_evaluate(matrix, (double[]){1, 1, 1, 2});
  expand(matrix);
  CHECK_EQ(dense[1][1], 1e6);
  CHECK_EQ(dense[1][3], 0.5);
  kinase_sparse_free(matrix);
}

static double softplus(const double *u, const void *unused) {
  return log(1 + exp(u[0])) + log(1 + exp(u[1])) + log(cosh(u[2] / 2));
}
KINASE_HESSIAN(of_softplus, softplus);

// Where a function is flat, its entries are rounding errors, and none is missing.
static void check_flat(double far) {
  double u[] = {far, far + 0.3, far + 0.7};
  kinase_sparse *matrix = kinase_sparse_new(&of_softplus, 0, 3, NULL);
  kinase_sparse_evaluate(matrix, u);
  CHECK_HESSIAN(matrix, 3, u, softplus(u, NULL));
  spread(u, 3, 0);
  CHECK_EQ(kinase_sparse_evaluate(matrix, u), 0);
  CHECK_HESSIAN(matrix, 3, u, softplus(u, NULL));
  kinase_sparse_free(matrix);
}

// Widening leaves the results, which may be the next point, and the next evaluation tells of it.
static void check_widening(void) {
  kinase_sparse *matrix = kinase_sparse_new(&of_saturated, 4, 4, NULL);
  kinase_sparse_evaluate(matrix, (double[]){0.75, 0, 3, 0.5});
  CHECK_EQ(kinase_sparse_widen(matrix, (double[]){1, 1, 1, 2}), 1);
  CHECK_EQ(kinase_sparse_results(matrix)[0], 0.6);
  CHECK_EQ(kinase_sparse_evaluate(matrix, kinase_sparse_results(matrix)), 1);
  expand(matrix);
  CHECK_EQ(dense[0][0], pow(1.36, -1.5));
  CHECK_EQ(kinase_sparse_results(matrix)[1], 3000003);
  kinase_sparse_free(matrix);
}

int main(void) {
  check_contacts(&of_probed, 1);
  check_contacts(&of_probed, 1e-3);
  check_contacts(&of_rounded, 0.1);
  for (int step = 1; step <= 10; step++) {
    check_after_noise(1e4 * step);
    check_flat(30 + step);
  }
  check_widening();
  return check_done();
}
