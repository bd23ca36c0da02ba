// A line search whose objective throws out of the derivative request; nothing leaks on the way.
#include "check.h"
#include <cmath>
#include <malloc.h>
#include <stdexcept>
#include <string>
#include <vector>

static int open_scopes;

struct Scope {
  Scope() { ++open_scopes; }
  ~Scope() { --open_scopes; }
};

static double barrier(const std::vector<double> &slack) {
  Scope scope;
  double total = 0;
  for (size_t i = 0; i < slack.size(); ++i) {
    if (slack[i] <= 0)
      throw std::domain_error("constraint " + std::to_string(i) + " is violated");
    total -= std::log(slack[i]);
  }
  return total / slack.size();
}

double objective(double x) {
  Scope scope;
  std::vector<double> slack;
  for (int i = 0; i < 500; ++i)
    slack.push_back(3 - 0.004 * i - x * x);
  return barrier(slack) - x;
}

// Halves x until the derivative exists there.
template <class Derivative> static double backtrack(double &x, Derivative derivative) {
  for (;; x /= 2) {
    try {
      return derivative(x);
    } catch (const std::domain_error &) {
      CHECK_EQ(open_scopes, 0);
    }
  }
}

static double heap_in_use() {
  struct mallinfo2 info = mallinfo2();
  return info.uordblks + info.hblkhd;
}

int main() {
  double warm = 0;
  for (int round = 0; round < 300; ++round) {
    double x = 5.6, y = 5.6, expected = 0.7;
    double gradient =
        backtrack(x, [](double at) { return __enzyme_autodiff<double>((void *)objective, at); });
    double slope = backtrack(
        y, [](double at) { return __enzyme_fwddiff<double>((void *)objective, at, 1.0); });
    CHECK_EQ(x, expected);
    CHECK_EQ(y, expected);
    CHECK_FD(gradient, objective(expected), expected);
    CHECK_FD(slope, objective(expected), expected);
    if (round == 20)
      warm = heap_in_use();
  }
  double leaked_bytes = std::fmax(0, heap_in_use() - warm);
  CHECK_NEAR(leaked_bytes, 0, 4096);
  return check_done();
}
