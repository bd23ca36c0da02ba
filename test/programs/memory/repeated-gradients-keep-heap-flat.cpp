// 100,000 derivatives of functions with heap temporaries leave the heap as large as it was.
#include "check.h"
#include <cstdlib>
#include <malloc.h>
#include <vector>

// Both are the sum of (k x)^3 over k = 1..n.
static double with_malloc(double x, int n) {
  double sum = 0;
  for (int k = 1; k <= n; k++) {
    auto *terms = static_cast<double *>(malloc(k * sizeof(double)));
    for (int i = 0; i < k; i++)
      terms[i] = (i + 1) * x;
    sum += terms[k - 1] * terms[k - 1] * terms[k - 1];
    free(terms);
  }
  return sum;
}

static double with_vector(double x, int n) {
  std::vector<double> terms;
  for (int k = 1; k <= n; k++)
    terms.push_back(k * x);
  double sum = 0;
  for (double term : std::vector<double>(terms))
    sum += term * term * term;
  return sum;
}

template <double F(double, int)> double gradient(double x, int n) {
  return __enzyme_autodiff<double>((void *)F, x, n);
}

template <double F(double, int)> double tangent(double x, int n) {
  return __enzyme_fwddiff<double>((void *)F, x, 1.0, n);
}

static double heap_in_use() {
  struct mallinfo2 info = mallinfo2();
  return info.uordblks + info.hblkhd;
}

// The reference is `factor` times the sum of k^3.
static void repeat(double derivative(double, int), double x, double factor) {
  double warm = 0;
  for (int call = 0; call < 100000; call++) {
    // Now and then the tape outgrows the stack.
    int n = call % 500 == 0 ? 100 : 1 + call % 5;
    CHECK_EQ(derivative(x, n), factor * n * n * (n + 1) * (n + 1) / 4);
    if (call == 2000)
      warm = heap_in_use();
  }
  CHECK_NEAR(fmax(0, heap_in_use() - warm), 0, 16384);
}

template <double F(double, int)> void repeat_all(double x) {
  repeat(gradient<F>, x, 3 * x * x);
  repeat(tangent<F>, x, 3 * x * x);
  repeat(tangent<gradient<F>>, x, 6 * x);
  repeat(gradient<gradient<F>>, x, 6 * x);
}

int main() {
  repeat_all<with_malloc>(0.5);
  repeat_all<with_vector>(0.5);
  return check_done();
}
