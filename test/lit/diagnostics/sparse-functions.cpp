// A function that a sparse matrix would misread does not compile.
//
// RUN: not %clangxx -std=c++17 -fsyntax-only %s 2>&1 | FileCheck %s
#include <kinase/sparse.hpp>

using Vector = std::vector<double>;

Vector withParameters(const Vector &x, const Vector &parameters);
void byValue(const Vector &x, Vector r);
void withFlag(const Vector &x, Vector &r, bool twice = false);

void request(const Vector &x, Vector &indices) {
  // CHECK: error: {{.*}}kinase: the indices of a sparse matrix have to be integers
  kinase_sparse_set_pattern(nullptr, indices.data(), indices.data(), 0);
  // CHECK-COUNT-3: error: {{.*}}kinase: the function has to take a vector, and to write a second one
  kinase::sparse_jacobian(withParameters, x);
  kinase::sparse_jacobian(byValue, x);
  kinase::sparse_jacobian(withFlag, x);
}
