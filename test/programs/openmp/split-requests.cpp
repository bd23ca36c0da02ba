// An augmented primal with no shadows records parallel regions, and derivative calls with no values replay them.
// FLAGS: -fopenmp -lopenblas
#include "teams.h"
#include <cblas.h>
#include <vector>

struct Recorded {
  void *tape;
  double value;
};
template <class... A> Recorded __enzyme_augmentfwd(void *, A...);
template <class... A> void __enzyme_reverse(void *, A...);
template <class... A> double __enzyme_fwdsplit(void *, A...);
extern "C" int enzyme_nofree;

static double *const none = nullptr;

// The derivative call runs under other settings, and is not the first to use the tape.
template <Function f> static double gradient(double *x, double *dx, int n) {
  Recorded run = __enzyme_augmentfwd((void *)f, x, none, n);
  double other[N] = {};
  int threads = omp_get_max_threads();
  omp_set_num_threads(3);
  __enzyme_reverse((void *)f, enzyme_nofree, none, other, n, 2.0, run.tape);
  __enzyme_reverse((void *)f, none, dx, n, 1.0, run.tape);
  omp_set_num_threads(threads);
  return run.value;
}

template <Function f> static double tangent(double *x, double *dx, int n) {
  return __enzyme_fwdsplit((void *)f, none, dx, n, __enzyme_augmentfwd((void *)f, x, none, n).tape);
}

#define CHECK_HALVES(f) check_teams(f, gradient<f>, tangent<f>, #f, __LINE__)

static double smoothed(double *x, int n) {
  std::vector<double> next(n);
  for (int step = 0; step < 3; ++step)
#pragma omp parallel
  {
#pragma omp for schedule(dynamic, 5)
    for (int i = 0; i < n; ++i)
      next[i] = sin(x[i] * x[(i + 1) % n]);
#pragma omp for
    for (int i = 0; i < n; ++i)
      x[i] += next[n - 1 - i];
  }
  return weighed(x, n);
}

static double in_turn(double *x, int n) {
  double product = 1, sum = 0;
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < n; ++i) {
#pragma omp critical
    product *= x[i];
#pragma omp atomic
    sum += x[i] * x[0];
  }
  return product + sum;
}

static double nested(double *x, int n) {
  double sum = 0;
  omp_set_max_active_levels(2);
#pragma omp parallel for num_threads(2)
  for (int row = 0; row < 4; ++row)
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < n; i += 3) {
      double term = x[row] * cblas_ddot(3, x + i, 1, x, 2);
#pragma omp critical
      sum += term;
    }
  omp_set_max_active_levels(1);
  return sum;
}

static void check_lanes() {
  double x[N], once[N] = {}, twice[N] = {};
  Recorded run = __enzyme_augmentfwd((void *)nested, enzyme_width, 2, start(x), none, none, +N);
  __enzyme_reverse((void *)nested, enzyme_width, 2, none, once, twice, +N, 1.0, 2.0, run.tape);
  for (int i = 0; i < 5; ++i) {
    CHECK_FD(once[i], nested(x, N), x[i]);
    CHECK_FD(twice[i], 2 * nested(x, N), x[i]);
  }
}

int main() {
  CHECK_HALVES(smoothed);
  CHECK_HALVES(in_turn);
  CHECK_HALVES(nested);
  check_lanes();
  return check_done();
}
