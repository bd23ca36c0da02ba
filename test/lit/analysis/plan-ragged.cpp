// Rows with lengths of their own run side by side, in the version for equal lengths.
//
// RUN: %clangxx -O1 -Xclang -disable-llvm-passes -g -fno-math-errno -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes='print<kinase-plan>' -disable-output %t.ll 2>&1 | FileCheck %s
#include <kinase/kinase.h>
#include <vector>

using Row = std::vector<double>;

// CHECK-LABEL: plan for 'distances':
static double distances(const std::vector<Row> &points, const Row &centres) {
  double sum = 0;
  // CHECK: loop at plan-ragged.cpp:[[@LINE+3]]:
  // CHECK-NEXT: ragged: it has a version for rows that are all equally long
  // CHECK: batch (in some copies): the iterations of this reduction run
  for (const Row &point : points)
    for (double centre : centres)
      for (double x : point)
        sum += (x - centre) * (x - centre);
  return sum;
}

// CHECK-LABEL: plan for 'product':
static double product(const std::vector<Row> &matrix, const Row &x) {
  Row y(matrix.size());
  // CHECK: loop at plan-ragged.cpp:[[@LINE+3]]:
  // CHECK-NEXT: ragged: it has a version
  // CHECK: jam (in some copies): 4 of its iterations
  for (std::size_t i = 0; i < y.size(); i++)
    for (std::size_t j = 0; j < matrix[i].size(); j++)
      y[i] += matrix[i][j] * x[j];
  return y.front() * y.back();
}

void requests(const std::vector<Row> &rows, const Row &x, Row &dx) {
  __enzyme_autodiff((void *)distances, enzyme_const, &rows, &x, &dx);
  __enzyme_autodiff((void *)product, enzyme_const, &rows, &x, &dx);
}
