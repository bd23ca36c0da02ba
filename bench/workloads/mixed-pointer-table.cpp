// A sum over neighbouring rows of a table of pointers, each of which is chosen at run time to be
// active or constant.
#include "harness/workload.h"

#include <cmath>

namespace BENCH_NAMESPACE {

[[gnu::noinline]] double chain(const double *const *rows, int count, int length) {
  double sum = 0;
  for (int r = 1; r < count; r++)
    for (int i = 0; i < length; i++)
      sum += std::sin(rows[r - 1][i]) * rows[r][i];
  return sum;
}

double score(const double *x, const double *fixed, const int *isFree, int count, int length) {
  std::vector<const double *> rows(count);
  for (int r = 0; r < count; r++)
    rows[r] = (isFree[r] ? x : fixed) + r * length;
  return chain(rows.data(), count, length);
}

// Evaluates a sine or a cosine only where a free row needs it, and both together where it can.
void addReferenceGradient(const double *x, double *__restrict dx, const double *fixed,
                          const int *isFree, long count, long length) {
  for (long r = 1; r < count; r++) {
    long first = (r - 1) * length, end = r * length;
    if (isFree[r - 1] && isFree[r])
      for (long i = first; i < end; i++) {
        double sine = std::sin(x[i]), cosine = std::cos(x[i]);
        dx[i] += cosine * x[i + length];
        dx[i + length] += sine;
      }
    else if (isFree[r - 1])
      for (long i = first; i < end; i++)
        dx[i] += std::cos(x[i]) * fixed[i + length];
    else if (isFree[r])
      for (long i = first; i < end; i++)
        dx[i + length] += std::sin(fixed[i]);
  }
}

struct MixedPointerTable {
  int count = 64 * bench::scale(), length = bench::opaque(100);
  std::vector<double> x = bench::uniform(count * length, -2, 2, 1);
  std::vector<double> fixed = bench::uniform(count * length, -2, 2, 2);
  std::vector<int> isFree = bench::uniform<int>(count, 0, 2, 3);
  std::vector<double> gradient = std::vector<double>(x.size());

  double primal() { return score(x.data(), fixed.data(), isFree.data(), count, length); }

  void reference() {
    addReferenceGradient(x.data(), gradient.data(), fixed.data(), isFree.data(), count, length);
  }

  // Kinase needs no enzyme_runtime_activity, but a peer may be wrong without it.
  void automatic() {
    __enzyme_autodiff((void *)score, enzyme_runtime_activity, enzyme_dup, x.data(), gradient.data(),
                      enzyme_const, fixed.data(), enzyme_const, isFree.data(), enzyme_const, count,
                      enzyme_const, length);
  }
};

BENCH_WORKLOAD(MixedPointerTable);

// The rows are copied into one matrix, from either source under `if`.
double scoreOfCopy(const std::vector<double> &x, const std::vector<double> &fixed,
                   const std::vector<int> &isFree, int length) {
  std::vector<double> all(x.size());
  for (size_t r = 0; r < isFree.size(); r++)
    for (size_t at = r * length; at < (r + 1) * length; at++)
      if (isFree[r])
        all[at] = x[at];
      else
        all[at] = fixed[at];
  double sum = 0;
  for (size_t at = length; at < all.size(); at++)
    sum += std::sin(all[at - length]) * all[at];
  return sum;
}

struct WithCopy : MixedPointerTable {
  double primal() { return scoreOfCopy(x, fixed, isFree, length); }

  void automatic() {
    __enzyme_autodiff((void *)scoreOfCopy, enzyme_runtime_activity, enzyme_dup, &x, &gradient,
                      enzyme_const, &fixed, enzyme_const, &isFree, enzyme_const, length);
  }
};

BENCH_STYLE("copy", WithCopy);

} // namespace BENCH_NAMESPACE
