// log(sum(exp(x))), shifted by the largest element so that nothing overflows.
#include "kernels.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace BENCH_NAMESPACE {

double logSumExp(const double *x, int n) {
  double largest = x[0];
  for (int i = 1; i < n; i++)
    largest = std::max(largest, x[i]);
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += std::exp(x[i] - largest);
  return largest + std::log(sum);
}

// The softmax, with one exponential for each element.
void addReferenceGradient(const double *x, double *dx, double *weights, long n) {
  addScaled(dx, softmaxWeights(x, weights, n), weights, n);
}

struct LogSumExp {
  int n = 10000 * bench::scale();
  std::vector<double> x = bench::uniform(n, -5, 5, 1);
  std::vector<double> gradient = std::vector<double>(n), scratch = gradient;

  double primal() { return logSumExp(x.data(), n); }

  void reference() { addReferenceGradient(x.data(), gradient.data(), scratch.data(), n); }

  void automatic() {
    __enzyme_autodiff((void *)logSumExp, enzyme_dup, x.data(), gradient.data(), enzyme_const, n);
  }
};

BENCH_WORKLOAD(LogSumExp);

// One pass, which rescales the sum whenever it meets a larger element.
double onlineLogSumExp(const std::vector<double> &x) {
  double largest = x[0], sum = 0;
  for (double value : x)
    if (value > largest) {
      sum = sum * std::exp(largest - value) + 1;
      largest = value;
    } else {
      sum += std::exp(value - largest);
    }
  return largest + std::log(sum);
}

struct Online : LogSumExp {
  double primal() { return onlineLogSumExp(x); }

  void automatic() { __enzyme_autodiff((void *)onlineLogSumExp, enzyme_dup, &x, &gradient); }
};

BENCH_STYLE("online", Online);

// The cross entropy of a softmax over each row with the row's label.
double crossEntropy(const double *logits, const int *labels, int rows, int classes) {
  double loss = 0;
  for (int r = 0; r < rows; r++) {
    const double *row = logits + r * classes;
    double largest = -INFINITY, sum = 0;
    for (int c = 0; c < classes; c++)
      if (row[c] > largest)
        largest = row[c];
    for (int c = 0; c < classes; c++)
      sum += std::exp(row[c] - largest);
    loss -= row[labels[r]] - largest - std::log(sum);
  }
  return loss;
}

struct ByRows : LogSumExp {
  int classes = bench::opaque(100), rows = n / classes;
  std::vector<int> labels = bench::uniform<int>(rows, 0, classes, 2);

  double primal() { return crossEntropy(x.data(), labels.data(), rows, classes); }

  void reference() {
    for (int r = 0; r < rows; r++) {
      addReferenceGradient(&x[r * classes], &gradient[r * classes], scratch.data(), classes);
      gradient[r * classes + labels[r]] -= 1;
    }
  }

  void automatic() {
    __enzyme_autodiff((void *)crossEntropy, enzyme_dup, x.data(), gradient.data(), enzyme_const,
                      labels.data(), enzyme_const, rows, enzyme_const, classes);
  }
};

BENCH_STYLE("rows", ByRows);

// A sum over segments of uneven length, given by their offsets into one block.
double sumOverSegments(const std::vector<double> &x, const std::vector<int> &offsets) {
  double total = 0;
  for (size_t s = 0; s + 1 < offsets.size(); s++) {
    auto first = x.begin() + offsets[s], last = x.begin() + offsets[s + 1];
    double largest = *std::max_element(first, last);
    auto addTerm = [&](double sum, double value) { return sum + std::exp(value - largest); };
    total += largest + std::log(std::accumulate(first, last, 0.0, addTerm));
  }
  return total;
}

struct BySegments : LogSumExp {
  std::vector<int> offsets = {0};

  BySegments() {
    for (int length : bench::uniform<int>(n, 1, 100, 2))
      if (offsets.back() < n)
        offsets.push_back(std::min(offsets.back() + length, n));
  }

  double primal() { return sumOverSegments(x, offsets); }

  void reference() {
    for (size_t s = 0; s + 1 < offsets.size(); s++)
      addReferenceGradient(&x[offsets[s]], &gradient[offsets[s]], scratch.data(),
                           offsets[s + 1] - offsets[s]);
  }

  void automatic() {
    __enzyme_autodiff((void *)sumOverSegments, enzyme_dup, &x, &gradient, enzyme_const, &offsets);
  }
};

BENCH_STYLE("segments", BySegments);

} // namespace BENCH_NAMESPACE
