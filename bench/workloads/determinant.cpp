// A determinant, expanded recursively by the minors of each row.
#include "harness/workload.h"

#include <cmath>
#include <numeric>

namespace BENCH_NAMESPACE {

// The columns that remain form a list, which starts at next[n] and ends with n.
double minorFrom(int row, const double *a, int *next, int n) {
  if (row == n - 1)
    return a[row * n + next[n]];
  double sum = 0, sign = 1;
  for (int before = n, column = next[n]; column != n; before = column, column = next[column]) {
    next[before] = next[column];
    sum += sign * a[row * n + column] * minorFrom(row + 1, a, next, n);
    next[before] = column;
    sign = -sign;
  }
  return sum;
}

double determinant(const double *a, int n) {
  std::vector<int> next(n + 1);
  std::iota(next.begin(), next.end() - 1, 1);
  return minorFrom(0, a, next.data(), n);
}

// The same expansion in one pass and with no tape: a minor's adjoint is the product of the entries
// above it, which is known on the way down. Returns the minor of the `columns`, a set of bits.
double addReferenceGradient(const double *row, double *dRow, long n, unsigned columns,
                            double adjoint) {
  unsigned rest = columns & (columns - 1);
  if (!(rest & (rest - 1))) {
    int i = __builtin_ctz(columns), j = __builtin_ctz(rest);
    double a = row[i], b = row[j], c = row[n + i], d = row[n + j];
    dRow[i] += adjoint * d;
    dRow[j] -= adjoint * c;
    dRow[n + i] -= adjoint * b;
    dRow[n + j] += adjoint * a;
    return a * d - b * c;
  }
  double sum = 0, sign = 1;
  for (unsigned left = columns; left; left &= left - 1, sign = -sign) {
    int j = __builtin_ctz(left);
    double cofactor = sign * addReferenceGradient(row + n, dRow + n, n, columns ^ 1U << j,
                                                  sign * adjoint * row[j]);
    dRow[j] += adjoint * cofactor;
    sum += row[j] * cofactor;
  }
  return sum;
}

struct Determinant {
  // One more row is about ten times the work.
  int n = 8 + int(std::lround(std::log10(bench::scale())));
  std::vector<double> a = bench::uniform(n * n, -1, 1, 1);
  std::vector<double> gradient = std::vector<double>(a.size());

  double primal() { return determinant(a.data(), n); }

  void reference() { addReferenceGradient(a.data(), gradient.data(), n, (1U << n) - 1, 1); }

  void automatic() {
    __enzyme_autodiff((void *)determinant, enzyme_dup, a.data(), gradient.data(), enzyme_const, n);
  }
};

BENCH_WORKLOAD(Determinant);

} // namespace BENCH_NAMESPACE
