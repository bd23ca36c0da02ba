// Sums whose terms may be run again instead of taped, beside ones that look alike but may not.
#include "check.h"
#include <algorithm>
#include <cstdlib>
#include <vector>

enum Scratch { Filled, PartlyFilled, Accumulated, ReadAfterwards, Allocated, InputChanges };

template <Scratch Kind> static double total(double *x, int d, int n) {
  std::vector<double> scratch(d), copy(x, x + d);
  double sum = 0;
  for (int t = 0; t < n; t++) {
    double *work = Kind == Allocated ? (double *)malloc(d * sizeof *work) : scratch.data();
    for (int j = 0; j < (Kind == PartlyFilled ? d - t : d); j++)
      work[j] = sin(copy[j] * (t + 1)) + (Kind == Accumulated ? work[j] : 0);
    for (int j = 0; j < d; j++)
      sum += work[j] * work[d - 1 - j];
    if (Kind == Allocated)
      free(work);
  }
  for (int j = 0; Kind == InputChanges && j < d; j++)
    copy[j] *= sum;
  return sum + copy[0] + (Kind == ReadAfterwards ? scratch[0] : 0);
}

// Only the loop of the nearest centre has an adjoint.
template <bool Library> static double nearest(double *x, int d, int n) {
  double best = 1e9;
  for (int c = 0; c < n; c++) {
    double distance = 0;
    for (int j = 0; j < d; j++)
      distance += (x[j] - sin(c + j)) * (x[j] - sin(c + j));
    best = Library ? fmin(sqrt(distance), best) : std::min(best, distance);
  }
  return best;
}

template <double F(double *, int, int)> static void gradient(double *x, double *dx, int d, int n) {
  __enzyme_autodiff((void *)F, x, dx, d, n);
}

template <double F(double *, int, int)> static double slope(double *x, int d, int n) {
  double dx[5] = {};
  gradient<F>(x, dx, d, n);
  return dx[1];
}

template <double F(double *, int, int)> static void check(int d, int n) {
  double x[5] = {0.3, -0.7, 0.9, 0.4, 1.1}, dx[5] = {}, ddx[5] = {}, along[5] = {0, 1};
  __enzyme_fwddiff((void *)gradient<F>, x, along, dx, ddx, d, n);
  for (int i = 0; i < d; i++) {
    CHECK_FD(dx[i], F(x, d, n), x[i]);
    CHECK_FD(ddx[i], slope<F>(x, d, n), x[i]);
  }
}

int main() {
  check<total<Filled>>(5, 3);
  check<total<PartlyFilled>>(5, 3);
  check<total<Accumulated>>(5, 3);
  check<total<ReadAfterwards>>(5, 3);
  check<total<Allocated>>(5, 3);
  check<total<InputChanges>>(5, 3);
  check<nearest<false>>(5, 7);
  check<nearest<true>>(5, 7);
  return check_done();
}
