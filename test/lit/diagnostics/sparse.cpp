// A sparse matrix stops the program before it gives a wrong entry, or writes past an array.
//
// RUN: %clangxx -std=c++17 %s -o %t
// RUN: not --crash %t given 2>&1 | FileCheck %s --check-prefix=GIVEN
// RUN: not --crash %t stale 2>&1 | FileCheck %s --check-prefix=STALE
// RUN: not --crash %t untold 2>&1 | FileCheck %s --check-prefix=UNTOLD
// RUN: not --crash %t range 2>&1 | FileCheck %s --check-prefix=RANGE
// RUN: not --crash %t point 2>&1 | FileCheck %s --check-prefix=POINT
// RUN: not --crash %t values 2>&1 | FileCheck %s --check-prefix=VALUES
// RUN: not --crash %t room 2>&1 | FileCheck %s --check-prefix=ROOM
// RUN: not --crash %t early 2>&1 | FileCheck %s --check-prefix=EARLY
// RUN: not --crash %t infinite 2>&1 | FileCheck %s --check-prefix=INFINITE
#include <kinase/sparse.hpp>

#include <cmath>
#include <string_view>

int main(int, char **argv) {
  std::string_view test = argv[1];
  std::vector<double> x = {1, 2, 3};
  std::vector<int> rows = {0, 1, 2}, columns = rows;
  double values[3], few[2];
  auto f = [](const double *u, double *r) {
    for (int i = 0; i < 3; i++)
      r[i] = u[i] * u[u[i] > 0 ? i : 2];
  };
  kinase::sparse_matrix matrix = kinase::sparse_forward_jacobian(f, x, 3);

  // RANGE: element 1 of the argument 'columns' for a sparse pattern is 3, but there are 3 columns
  columns[1] = test == "range" ? 3 : 1;
  if (test == "given" || test == "range" || test == "infinite")
    matrix.set_pattern(rows, columns);
  // EARLY: the results of a sparse matrix are read before it has been evaluated
  if (test == "early")
    matrix.results();
  // POINT: the argument 'x' has 2 elements, but the sparse matrix needs 3
  x.resize(test == "point" ? 2 : 3);
  matrix.evaluate(x);
  // VALUES: the argument 'values' has 2 elements, but the sparse matrix needs 3
  if (test == "values")
    matrix.write_triplets(rows, columns, few);
  // ROOM: the argument 'room' for a sparse matrix is 2, but it has 3 entries
  // UNTOLD: the values of a sparse matrix are read, but its indices never were
  if (test != "untold")
    kinase_sparse_triplets(matrix.get(), rows.data(), columns.data(), values,
                           test == "room" ? 2 : 3);
  kinase_sparse_triplets(matrix.get(), nullptr, nullptr, values, 3);

  // GIVEN: the pattern that was given for a sparse matrix lacks the entry in row 1 and column 2, which is -2
  x[1] = -2;
  // INFINITE: lacks the entry in row 1 and column 2
  x[2] = test == "infinite" ? HUGE_VAL : 3;
  matrix.evaluate(x);
  // STALE: a sparse matrix has gained the entry in row 1 and column 2 since its indices were read
  kinase_sparse_triplets(matrix.get(), nullptr, nullptr, values, 3);
}
