// A hidden Markov model's likelihood, with matrices as vectors of vectors, passed in and made inside.
#include "check.h"
#include <cmath>
#include <vector>

using Matrix = std::vector<std::vector<double>>;

static Matrix softmax_rows(Matrix m) {
  for (auto &row : m) {
    double total = 0;
    for (double &v : row)
      total += v = std::exp(v);
    for (double &v : row)
      v /= total;
  }
  return m;
}

double log_likelihood(const Matrix &logits, const std::vector<int> &observed) {
  static const Matrix emission = {{0.7, 0.3}, {0.4, 0.6}, {0.1, 0.9}};
  const Matrix transition = softmax_rows(logits);
  const size_t states = transition.size();
  Matrix alpha{std::vector<double>(states, 1.0 / states)};
  for (int symbol : observed) {
    alpha.emplace_back(states, 0.0);
    const auto &before = alpha[alpha.size() - 2];
    for (size_t to = 0; to < states; ++to)
      for (size_t from = 0; from < states; ++from)
        alpha.back()[to] += before[from] * transition[from][to] * emission[to][symbol];
  }
  double total = 0;
  for (double v : alpha.back())
    total += v;
  return std::log(total);
}

int main() {
  Matrix logits = {{1.0, 0.2, -0.5}, {0.1, 0.8, 0.3}, {-0.7, 0.4, 1.1}};
  const Matrix zero(3, std::vector<double>(3));
  std::vector<int> observed = {0, 1, 1, 0, 1, 1, 1};
  Matrix gradient = zero;
  __enzyme_autodiff((void *)log_likelihood, enzyme_dup, &logits, &gradient, enzyme_const,
                    &observed);
  for (int i = 0; i < 3; ++i)
    for (int j = 0; j < 3; ++j) {
      Matrix direction = zero;
      direction[i][j] = 1;
      double slope = __enzyme_fwddiff<double>((void *)log_likelihood, enzyme_dup, &logits,
                                              &direction, enzyme_const, &observed);
      CHECK_FD(gradient[i][j], log_likelihood(logits, observed), logits[i][j]);
      CHECK_FD(slope, log_likelihood(logits, observed), logits[i][j]);
    }
  return check_done();
}
