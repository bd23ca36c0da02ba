// Compares a sparse matrix of at most `MOST` rows and columns with finite differences.
#ifndef KINASE_TEST_SPARSE_CHECK_H
#define KINASE_TEST_SPARSE_CHECK_H

#include "check.h"

#include <kinase/sparse.h>
#include <string.h>

enum { MOST = 120 };

static double dense[MOST][MOST];

static inline void expand(kinase_sparse *matrix) {
  static int rows[MOST * MOST], columns[MOST * MOST];
  static double values[MOST * MOST];
  kinase_sparse_triplets(matrix, rows, columns, values, MOST * MOST);
  memset(dense, 0, sizeof dense);
  for (size_t entry = 0; entry < kinase_sparse_count(matrix); entry++)
    dense[rows[entry]][columns[entry]] += values[entry];
}

static inline void spread(double *x, int n, double phase) {
  for (int i = 0; i < n; i++)
    x[i] = sin(phase + 1.7 * i) + 0.05;
}

// `element` is the result in row `i`, as an expression of `x`.
#define CHECK_JACOBIAN(matrix, m, n, x, element)                                                   \
  do {                                                                                             \
    expand(matrix);                                                                                \
    for (int i = 0; i < (m); i++)                                                                  \
      for (int j = 0; j < (n); j++)                                                                \
        CHECK_NEAR(dense[i][j], CHECK_SLOPE(element, (x)[j], 1e-6), 1e-6);                         \
  } while (0)

// `value` is the function, as an expression of `x`.
#define CHECK_HESSIAN(matrix, n, x, value)                                                         \
  do {                                                                                             \
    expand(matrix);                                                                                \
    for (int i = 0; i < (n); i++)                                                                  \
      for (int j = 0; j < (n); j++) {                                                              \
        double at = (x)[i], sides[2];                                                              \
        for (int side = 0; side < 2; side++) {                                                     \
          (x)[i] = at + (side ? 1e-4 : -1e-4);                                                     \
          sides[side] = CHECK_SLOPE(value, (x)[j], 1e-4);                                          \
        }                                                                                          \
        (x)[i] = at;                                                                               \
        CHECK_NEAR(dense[i][j], j > i ? 0 : (sides[1] - sides[0]) / 2e-4, 1e-4);                   \
      }                                                                                            \
  } while (0)

#endif
