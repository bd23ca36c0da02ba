// Containers that outlive the request hold active data: they grow, are copied, sorted and thrown
// past.
// LIBCXX: O2
#include "check.h"
#include <algorithm>
#include <complex>
#include <deque>
#include <map>
#include <stdexcept>
#include <vector>

double grows(double x, int n) {
  thread_local std::vector<double> terms;
  terms.clear();
  for (int i = 0; i < n; i++)
    terms.push_back(sin(x * i));
  std::sort(terms.begin(), terms.end());
  std::vector<double> copy = terms;
  return copy[1] * copy[n - 2];
}

double rows(double x, int n) {
  static std::vector<std::vector<double>> table;
  table.resize(n);
  for (int i = 0; i < n; i++)
    table[i].assign(i + 1, x * x + i);
  return table[n - 1][1] * table[n / 2][0];
}

double cached(double x, int n) {
  static std::map<int, double> powers;
  for (int i = 0; i < n; i++)
    powers[i] = i ? powers[i - 1] * x : 1;
  return powers[n - 1];
}

double queued(double x, int n) {
  static std::deque<std::complex<double>> queue;
  for (int i = 0; i < n; i++)
    queue.push_back({x * i, x * x});
  std::complex<double> sum;
  for (; !queue.empty(); queue.pop_front())
    sum += queue.front() * queue.front();
  return sum.real();
}

[[gnu::noinline]] void fillOrThrow(std::vector<double> &v, double x) {
  for (size_t i = 0; i < v.size(); i++)
    v[i] = x * x * i;
  if (x > 0.6)
    throw std::range_error("too large");
}

double recovers(double x, int n) {
  static std::vector<double> work(64);
  try {
    fillOrThrow(work, x);
  } catch (const std::range_error &) {
    return work[n] * x;
  }
  return work[n];
}

template <double (&F)(double, int)> void checkBoth() {
  int n = 5;
  for (double x : {0.3, 0.7, 0.9}) {
    double tangent = __enzyme_fwddiff<double>((void *)F, x, 1.0, n);
    CHECK_FD(tangent, F(x, n), x);
    n += 7;
    double gradient = __enzyme_autodiff<double>((void *)F, x, n);
    CHECK_FD(gradient, F(x, n), x);
    n += 7;
  }
}

int main() {
  checkBoth<grows>();
  checkBoth<rows>();
  checkBoth<cached>();
  checkBoth<queued>();
  checkBoth<recovers>();
  return check_done();
}
