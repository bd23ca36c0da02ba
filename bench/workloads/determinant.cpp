// A determinant, expanded recursively by the minors of each row.
#include "kernels.h"

#include <algorithm>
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
// above it, which is known on the way down. Returns the minor of the last `Rows` rows, or if that
// is 0, of the last `rows`. The small minors are inlined.
template <int Rows = 0>
double addReferenceGradient(const double *row, double *dRow, int *next, int n, int rows,
                            double adjoint) {
  if constexpr (Rows == 1) {
    dRow[next[n]] += adjoint;
    return row[next[n]];
  } else {
    if (Rows == 0 && rows == 3)
      return addReferenceGradient<3>(row, dRow, next, n, rows, adjoint);
    double sum = 0, sign = 1;
    for (int left = Rows ? Rows : rows, before = n; left--; before = next[before], sign = -sign) {
      int j = next[before];
      next[before] = next[j];
      double cofactor = sign * addReferenceGradient<std::max(Rows - 1, 0)>(
                                   row + n, dRow + n, next, n, rows - 1, sign * adjoint * row[j]);
      next[before] = j;
      dRow[j] += adjoint * cofactor;
      sum += row[j] * cofactor;
    }
    return sum;
  }
}

// Keeps the `columns` as a set of bits, and stops at 2 by 2.
double addSimplifiedGradient(const double *row, double *dRow, long n, unsigned columns,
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
    double cofactor = sign * addSimplifiedGradient(row + n, dRow + n, n, columns ^ 1U << j,
                                                   sign * adjoint * row[j]);
    dRow[j] += adjoint * cofactor;
    sum += row[j] * cofactor;
  }
  return sum;
}

struct SmallMatrix {
  // One more row is about ten times the work.
  int n = 8 + int(std::lround(std::log10(bench::scale())));
  std::vector<double> a = bench::uniform(n * n, -1, 1, 1);
  std::vector<double> gradient = std::vector<double>(a.size());

  void reference() {
    std::vector<int> next(n + 1);
    std::iota(next.begin(), next.end() - 1, 1);
    addReferenceGradient(a.data(), gradient.data(), next.data(), n, n, 1);
  }
};

struct Determinant : SmallMatrix {
  double primal() { return determinant(a.data(), n); }

  void simplified() { addSimplifiedGradient(a.data(), gradient.data(), n, (1U << n) - 1, 1); }

  void automatic() {
    __enzyme_autodiff((void *)determinant, enzyme_dup, a.data(), gradient.data(), enzyme_const, n);
  }
};

BENCH_WORKLOAD(Determinant);

// A class that marks the columns that are taken, and skips them.
class Expansion {
public:
  Expansion(const std::vector<double> &entries, int n) : entries(entries), n(n), taken(n) {}

  double from(int row) {
    if (row == n)
      return 1;
    double sum = 0;
    for (int column = 0, position = 0; column < n; column++) {
      if (taken[column])
        continue;
      taken[column] = 1;
      double term = entries[row * n + column] * from(row + 1);
      taken[column] = 0;
      if (position++ % 2 == 0)
        sum += term;
      else
        sum -= term;
    }
    return sum;
  }

private:
  const std::vector<double> &entries;
  int n;
  std::vector<int> taken;
};

double expand(const std::vector<double> &entries, int n) { return Expansion(entries, n).from(0); }

struct WithClass : SmallMatrix {
  double primal() { return expand(a, n); }

  void automatic() {
    __enzyme_autodiff((void *)expand, enzyme_dup, &a, &gradient, enzyme_const, n);
  }
};

BENCH_STYLE("classes", WithClass);

// The logarithm of a larger determinant, which is the running product of an elimination's pivots.
double logDeterminant(const double *matrix, int n) {
  std::vector<double> a(matrix, matrix + n * n);
  double product = 1;
  for (int k = 0; k < n; k++) {
    int best = k;
    for (int i = k + 1; i < n; i++)
      if (std::abs(a[i * n + k]) > std::abs(a[best * n + k]))
        best = i;
    if (best != k)
      for (int j = k; j < n; j++)
        std::swap(a[k * n + j], a[best * n + j]);
    product *= a[k * n + k];
    for (int i = k + 1; i < n; i++) {
      double factor = a[i * n + k] / a[k * n + k];
      for (int j = k + 1; j < n; j++)
        a[i * n + j] -= factor * a[k * n + j];
    }
  }
  return std::log(std::abs(product));
}

// The updates are linear in what they overwrite, so the final factors are all the tape. Each
// pivot's row is also kept with zeros around it, so that all loops over a row run in whole vectors.
class EliminationGradient {
public:
  explicit EliminationGradient(long n)
      : n(n), stride((n + lanes - 1) / lanes * lanes), a(n * stride), upper(a), adjoint(a),
        products(n + 1, 1), order(n) {}

  void add(const double *matrix, double *gradient) {
    for (long i = 0; i < n; i++)
      std::copy_n(matrix + i * n, n, &a[i * stride]);
    std::iota(order.begin(), order.end(), 0);
    for (long k = 0; k < n; k++)
      eliminate(k);
    std::fill(adjoint.begin(), adjoint.end(), 0);
    double dProduct = 1 / products[n];
    for (long k = n; k--; dProduct *= a[k * stride + k])
      pullBack(k, dProduct * products[k]);
    for (long i = 0; i < n; i++)
      addScaled(gradient + order[i] * n, 1, &adjoint[i * stride], n);
  }

private:
  static long startAfter(long k) { return (k + 1) / lanes * lanes; }

  // Leaves each row's factor in column k.
  void eliminate(long k) {
    long best = k, end = stride;
    for (long i = k + 1; i < n; i++)
      if (std::abs(a[i * end + k]) > std::abs(a[best * end + k]))
        best = i;
    double *top = &a[k * end], *u = &upper[k * end];
    if (best != k)
      std::swap_ranges(top, top + end, &a[best * end]);
    std::swap(order[k], order[best]);
    std::copy(top + k + 1, top + n, u + k + 1);
    products[k + 1] = products[k] * top[k];
    double inverse = 1 / top[k];
    for (double *row = top + end, *last = a.data() + n * end; row != last; row += end) {
      double factor = row[k] * inverse;
      for (long j = startAfter(k); j < end; j += lanes)
        lanesAt(row + j) -= factor * lanesAt(u + j);
      row[k] = factor;
    }
  }

  // The adjoints below the pivot are still 0 up to column k.
  void pullBack(long k, double dPivot) {
    const long end = stride;
    const double *u = &upper[k * end];
    double *dTop = &adjoint[k * end], inverse = 1 / a[k * end + k];
    for (long i = k + 1; i < n; i++) {
      double *dRow = dTop + (i - k) * end, factor = a[i * end + k], terms[lanes] = {};
      for (long j = startAfter(k); j < end; j += lanes) {
        lanesAt(terms) += lanesAt(dRow + j) * lanesAt(u + j);
        lanesAt(dTop + j) -= factor * lanesAt(dRow + j);
      }
      dRow[k] = -sumOf(terms, lanes) * inverse;
      dPivot -= dRow[k] * factor;
    }
    dTop[k] = dPivot;
  }

  long n, stride;
  std::vector<double> a, upper, adjoint, products;
  std::vector<long> order;
};

struct ByElimination {
  int n = int(60 * std::cbrt(bench::scale()));
  // Entries of this size keep the product near 1.
  std::vector<double> a = bench::uniform(n * n, -3 / std::sqrt(n), 3 / std::sqrt(n), 1);
  std::vector<double> gradient = std::vector<double>(a.size());
  EliminationGradient referenceGradient{n};

  double primal() { return logDeterminant(a.data(), n); }

  void reference() { referenceGradient.add(a.data(), gradient.data()); }

  void automatic() {
    __enzyme_autodiff((void *)logDeterminant, enzyme_dup, a.data(), gradient.data(), enzyme_const,
                      n);
  }
};

BENCH_STYLE("elimination", ByElimination);

} // namespace BENCH_NAMESPACE
