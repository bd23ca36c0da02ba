// Four nested loops whose body allocates, fills and frees elementwise temporaries.
#include "harness/workload.h"

#include <cstdlib>

namespace BENCH_NAMESPACE {

struct Extents {
  int rounds, j, k, m, length;
};

[[gnu::noinline]] double *product(const double *a, const double *b, double scale, int length) {
  double *result = static_cast<double *>(std::malloc(length * sizeof(double)));
  for (int i = 0; i < length; i++)
    result[i] = scale * a[i] * b[i];
  return result;
}

double meanOfProducts(const double *x, const double *y, const Extents *n) {
  double total = 0;
  for (int round = 1; round <= n->rounds; round++)
    for (int j = 0; j < n->j; j++)
      for (int k = 0; k < n->k; k++)
        for (int m = 0; m < n->m; m++) {
          double *first = product(x, y, 1.0 / (round + j + k), n->length);
          double *second = product(first, x, 1.0 / (m + 1), n->length);
          for (int i = 0; i < n->length; i++)
            total += second[i] / n->length;
          std::free(first);
          std::free(second);
        }
  return total;
}

// One fused loop for each term, and no temporaries. The terms differ only by a factor, but summing
// the factors first would be the gradient of another, far cheaper program.
void addReferenceGradient(const double *x, const double *y, double *__restrict dx,
                          double *__restrict dy, Extents n) {
  for (int round = 1; round <= n.rounds; round++)
    for (int j = 0; j < n.j; j++)
      for (int k = 0; k < n.k; k++)
        for (int m = 0; m < n.m; m++) {
          double scale = 1.0 / ((round + j + k) * (m + 1) * n.length);
#pragma clang loop interleave_count(1)
          for (int i = 0; i < n.length; i++) {
            dx[i] += 2 * scale * x[i] * y[i];
            dy[i] += scale * x[i] * x[i];
          }
        }
}

struct NestedTemporaries {
  Extents n = bench::opaque(Extents{3 * bench::scale(), 5, 6, 7, 50});
  std::vector<double> values = bench::uniform(2 * n.length, -1, 1, 1);
  std::vector<double> gradient = std::vector<double>(values.size());
  double *x = values.data(), *y = x + n.length, *dx = gradient.data(), *dy = dx + n.length;

  double primal() { return meanOfProducts(x, y, &n); }

  void reference() { addReferenceGradient(x, y, dx, dy, n); }

  void automatic() {
    __enzyme_autodiff((void *)meanOfProducts, enzyme_dup, x, dx, enzyme_dup, y, dy, enzyme_const,
                      &n);
  }
};

BENCH_WORKLOAD(NestedTemporaries);

// An array class whose operators return vectors.
struct Array {
  std::vector<double> values;

  Array operator*(const Array &other) const {
    Array result = *this;
    for (size_t i = 0; i < values.size(); i++)
      result.values[i] *= other.values[i];
    return result;
  }

  Array operator*(double factor) const {
    Array result = *this;
    for (double &value : result.values)
      value *= factor;
    return result;
  }

  double mean() const {
    double sum = 0;
    for (double value : values)
      sum += value;
    return sum / values.size();
  }
};

double meanOfArrays(const Array &x, const Array &y, const Extents &n) {
  double total = 0;
  for (int round = 1; round <= n.rounds; round++)
    for (int j = 0; j < n.j; j++)
      for (int k = 0; k < n.k; k++)
        for (int m = 0; m < n.m; m++)
          total += (x * y * (1.0 / ((round + j + k) * (m + 1))) * x).mean();
  return total;
}

struct WithOperators : NestedTemporaries {
  Array a = {{x, y}}, b = {{y, y + n.length}}, da = {{dx, dy}}, db = da;

  std::vector<double> gathered() const { return bench::joined(da.values, db.values); }

  double primal() { return meanOfArrays(a, b, n); }

  void automatic() {
    __enzyme_autodiff((void *)meanOfArrays, enzyme_dup, &a, &da, enzyme_dup, &b, &db, enzyme_const,
                      &n);
  }
};

BENCH_STYLE("operators", WithOperators);

// The temporaries are offsets into one block, which is used as a stack.
struct Stack {
  double *block;
  int top;

  int pushProduct(const double *a, const double *b, double scale, int length) {
    int start = top;
    top += length;
    for (int i = 0; i < length; i++)
      block[start + i] = scale * a[i] * b[i];
    return start;
  }
};

double meanOnStack(const double *x, const double *y, double *block, const Extents *n) {
  Stack stack = {block, 0};
  double total = 0;
  for (int round = 1; round <= n->rounds; round++)
    for (int j = 0; j < n->j; j++)
      for (int k = 0; k < n->k; k++)
        for (int m = 0; m < n->m; m++) {
          int first = stack.pushProduct(x, y, 1.0 / (round + j + k), n->length);
          int second = stack.pushProduct(block + first, x, 1.0 / (m + 1), n->length);
          for (int i = 0; i < n->length; i++)
            total += block[second + i] / n->length;
          stack.top = first;
        }
  return total;
}

struct WithOffsets : NestedTemporaries {
  std::vector<double> block = std::vector<double>(2 * n.length), dBlock = block;

  double primal() { return meanOnStack(x, y, block.data(), &n); }

  void automatic() {
    __enzyme_autodiff((void *)meanOnStack, enzyme_dup, x, dx, enzyme_dup, y, dy, enzyme_dup,
                      block.data(), dBlock.data(), enzyme_const, &n);
  }
};

BENCH_STYLE("offsets", WithOffsets);

} // namespace BENCH_NAMESPACE
