// Hessians of an objective and of a Lagrangian, and a pattern that is given.
#include "sparse-check.h"

enum { N = 90 };
static double x[N];

static double chain(const double *u, const int *n) {
  double sum = 0;
  for (int i = 0; i + 1 < *n; i++)
    sum += pow(u[i + 1] - u[i] * u[i], 2) + 3 * u[(i + 40) % *n];
  return sum;
}
KINASE_HESSIAN(of_chain, chain);

// The last variable meets all others.
static void links(const double *u, double *y, const int *n) {
  for (int i = 0; i < 30; i++)
    y[i] = u[*n - 1] * (u[i] + u[i + 30] + u[i + 59]) + sin(u[i] * u[i * i % 50]) + u[i + 31];
}
KINASE_LAGRANGIAN(of_lagrangian, chain, links);

static double lagrangian(double factor, const double *multipliers, const int *n) {
  double y[30], sum = factor * chain(x, n);
  links(x, y, n);
  for (int i = 0; i < 30; i++)
    sum += multipliers[i] * y[i];
  return sum;
}

int main(void) {
  int n = N;
  kinase_sparse *matrix = kinase_sparse_new(&of_chain, 0, N, &n);
  kinase_sparse_evaluate(matrix, x);
  CHECK_EQ(kinase_sparse_count(matrix), 2 * N - 1);
  CHECK_EQ(kinase_sparse_column_colours(matrix), 3);
  spread(x, N, 0);
  CHECK_EQ(kinase_sparse_evaluate(matrix, x), 0);
  CHECK_HESSIAN(matrix, N, x, chain(x, &n));
  CHECK_FD(kinase_sparse_results(matrix)[4], chain(x, &n), x[4]);

  // It may have the other triangle, any order, and entries that are not needed.
  int rows[2 * N], columns[2 * N];
  for (int i = 0; i < N; i++) {
    rows[i] = columns[i] = rows[N + i] = N - 1 - i;
    columns[N + i] = (N - i) % N;
  }
  kinase_sparse_set_pattern(matrix, rows, columns, 2 * N);
  CHECK_EQ(kinase_sparse_evaluate(matrix, x), 1);
  CHECK_EQ(kinase_sparse_count(matrix), 2 * N);
  CHECK_HESSIAN(matrix, N, x, chain(x, &n));
  kinase_sparse_free(matrix);

  double multipliers[30] = {0};
  matrix = kinase_sparse_new(&of_lagrangian, 30, N, &n);
  kinase_sparse_set_weights(matrix, 0, multipliers);
  kinase_sparse_evaluate(matrix, x);
  spread(multipliers, 30, 1);
  spread(x, N, 2);
  kinase_sparse_set_weights(matrix, 0.5, multipliers);
  CHECK_EQ(kinase_sparse_evaluate(matrix, x), 0);
  CHECK_HESSIAN(matrix, N, x, lagrangian(0.5, multipliers, &n));
  CHECK_EQ(kinase_sparse_column_colours(matrix) < 15, 1);
  kinase_sparse_free(matrix);
  return check_done();
}
