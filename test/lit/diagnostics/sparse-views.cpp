// A sparse matrix stops the program at a view that it would read or write in the wrong places.
//
// RUN: %clangxx -std=c++17 -I/usr/include/eigen3 %s -o %t
// RUN: not --crash %t point 2>&1 | FileCheck %s --check-prefix=POINT
// RUN: not --crash %t values 2>&1 | FileCheck %s --check-prefix=VALUES
// RUN: not --crash %t size 2>&1 | FileCheck %s --check-prefix=SIZE
#include <Eigen/Core>
#include <kinase/sparse.hpp>

#include <string_view>

int main(int, char **argv) {
  std::string_view test = argv[1];
  Eigen::Matrix2d table = Eigen::Matrix2d::Ones();
  std::vector<int> rows, columns;
  auto f = [](Eigen::Map<const Eigen::Vector2d> u, double *r) { r[0] = r[1] = u[0] * u[0]; };
  // SIZE: the function's input has 2 elements, but the sparse matrix needs 1
  std::vector<double> x(test == "size" ? 1 : 2);
  kinase::sparse_matrix matrix = kinase::sparse_forward_jacobian(f, x, 2);
  // POINT: the argument 'x' has gaps between its elements
  if (test == "point")
    matrix.evaluate(table.row(0));
  // VALUES: the argument 'values' has gaps between its elements
  matrix.evaluate(x).write_triplets(rows, columns, table.row(0));
}
