// Patterns, colours and values of Jacobians.
// FLAGS: -lopenblas
#include "sparse-check.h"

#include <stdlib.h>

void cblas_daxpy(int n, double a, const double *x, int step, double *y, int other_step);
double cblas_ddot(int n, const double *x, int step, const double *y, int other_step);

enum { SIDE = 10, N = SIDE * SIDE };
static double x[N];

static double element(void f(const double *, double *, const int *), const int *n, int i) {
  double y[MOST] = {0};
  f(x, y, n);
  return y[i];
}

static void stencil(const double *u, double *r, const int *side) {
  for (int i = 0, n = *side; i < n; i++)
    for (int j = 0; j < n; j++) {
      const double *at = u + i * n + j;
      r[i * n + j] = *at * ((i ? at[-n] : 1) + (j ? at[-1] : 1)) + (i < n - 1 ? at[n] * at[n] : 0) -
                     (j < n - 1 ? sin(at[1]) : 0);
    }
}
KINASE_JACOBIAN(of_stencil, stencil);

static void check_stencil(void) {
  int side = SIDE;
  kinase_sparse *matrix = kinase_sparse_new(&of_stencil, N, N, &side);
  memset(x, 0, sizeof x);
  CHECK_EQ(kinase_sparse_evaluate(matrix, x), 1);
  CHECK_EQ(kinase_sparse_count(matrix), 5 * N - 4 * SIDE);
  CHECK_EQ(kinase_sparse_column_colours(matrix) <= 6, 1);
  spread(x, N, 0);
  CHECK_EQ(kinase_sparse_evaluate(matrix, x), 0);
  CHECK_JACOBIAN(matrix, N, N, x, element(stencil, &side, i));
  CHECK_EQ(kinase_sparse_results(matrix)[17], element(stencil, &side, 17));

  long starts[N + 1], indices[5 * N];
  double values[5 * N];
  for (int by_columns = 0; by_columns < 2; by_columns++) {
    if (by_columns)
      kinase_sparse_csc(matrix, starts, indices, values, 5 * N);
    else
      kinase_sparse_csr(matrix, starts, indices, values, 5 * N);
    CHECK_EQ(starts[N], 5 * N - 4 * SIDE);
    for (int i = 0; i < N; i++)
      for (long at = starts[i]; at < starts[i + 1]; at++)
        CHECK_EQ(values[at], by_columns ? dense[indices[at]][i] : dense[i][indices[at]]);
  }
  kinase_sparse_free(matrix);
}

// A dense row and a dense column, through the heap and an index array, with both kinds of choice.
static void arrow(const double *u, double *r, const int *n) {
  double *squares = malloc(*n * sizeof *squares);
  int *other = malloc(*n * sizeof *other);
  for (int i = 0; i < *n; i++)
    squares[i] = u[i] * u[i], other[i] = (7 * i + 3) % *n;
  for (int i = 1; i < *n; i++) {
    r[0] += squares[i];
    r[i] = u[0] * fmax(u[i], u[other[i]]);
  }
  free(squares);
  free(other);
}
KINASE_JACOBIAN(of_arrow, arrow);

static void check_arrow(void) {
  int n = N;
  kinase_sparse *matrix = kinase_sparse_new(&of_arrow, N + 1, N, &n);
  for (int round = 0; round < 3; round++) {
    spread(x, N, round);
    CHECK_EQ(kinase_sparse_evaluate(matrix, x), round == 0);
    CHECK_JACOBIAN(matrix, N + 1, N, x, element(arrow, &n, i));
  }
  CHECK_EQ(kinase_sparse_row_colours(matrix), 1);
  CHECK_EQ(kinase_sparse_column_colours(matrix) <= 4, 1);
  kinase_sparse_free(matrix);
}

// Each branch reads other elements, and one of them has only a tiny share.
static void upwind(const double *u, double *r, const int *n) {
  for (int i = 0; i < *n; i++) {
    int from = u[i] > 0 ? (i + *n - 1) % *n : (i + 1) % *n;
    r[i] = u[i] * (u[i] - u[from]);
  }
  if (u[0] > 5)
    r[3] += 1e-9 * u[50];
}
KINASE_FORWARD_JACOBIAN(of_upwind, upwind);

static void check_upwind(void) {
  int n = N;
  kinase_sparse *matrix = kinase_sparse_new(&of_upwind, N, N, &n);
  for (int round = 0; round < 3; round++) {
    spread(x, N, 2 * round);
    CHECK_EQ(kinase_sparse_evaluate(matrix, x), 1);
    CHECK_JACOBIAN(matrix, N, N, x, element(upwind, &n, i));
  }
  x[0] = 1;
  kinase_sparse_evaluate(matrix, x);
  x[0] = 6;
  CHECK_EQ(kinase_sparse_evaluate(matrix, x), 1);
  expand(matrix);
  CHECK_EQ(1e9 * dense[3][50], 1);
  kinase_sparse_free(matrix);
}

static void with_blas(const double *u, double *r, const int *n) {
  for (int i = 0; i < *n; i++)
    r[i] = u[i] * u[(i + 5) % *n];
  cblas_daxpy(*n - 1, u[7], u + 1, 1, r, 1);
  r[*n] = cblas_ddot(*n, u, 1, u, 1);
}
KINASE_JACOBIAN(of_blas, with_blas);

static void check_blas(void) {
  int n = N;
  kinase_sparse *matrix = kinase_sparse_new(&of_blas, N + 1, N, &n);
  memset(x, 0, sizeof x);
  kinase_sparse_evaluate(matrix, x);
  spread(x, N, 0);
  kinase_sparse_evaluate(matrix, x);
  CHECK_JACOBIAN(matrix, N + 1, N, x, element(with_blas, &n, i));
  CHECK_EQ(kinase_sparse_count(matrix), 5 * N - 5);
  kinase_sparse_free(matrix);
}

int main(void) {
  check_stencil();
  check_arrow();
  check_upwind();
  check_blas();
  return check_done();
}
