// A chain of springs with three parameters: a support, a drift that breaks the symmetry, and a load.
#ifndef KINASE_TEST_EIGEN_CHAIN_H
#define KINASE_TEST_EIGEN_CHAIN_H

#include "slopes.h"
#include <Eigen/SparseCore>

constexpr int links = 12;
using Point = std::array<double, 3>;

// The upper triangle differs from the lower one by the drift.
template <class Matrix> void assemble(Matrix &a, const double *p) {
  for (int i = 0; i < links; ++i) {
    a.insert(i, i) = i == 3 ? 2 + p[0] : 2;
    if (i > 0)
      a.insert(i, i - 1) = p[0] * p[0] - 1;
    if (i + 1 < links)
      a.insert(i, i + 1) = p[0] * p[0] - 1 + p[1];
  }
}

// At p = 0 it is `size` times an eigenvector, so that an iterative solver stops after one step.
template <class Vector> void set_load(Vector &&b, const double *p, double size = 1) {
  for (int i = 0; i < links; ++i)
    b[i] = size * sin(M_PI * (i + 1) / (links + 1)) + (i == 5 ? p[2] : 0);
}

#endif
