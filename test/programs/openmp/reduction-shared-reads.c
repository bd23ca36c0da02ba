// A parallel sum reads neighbouring elements and one shared parameter from every thread.
// FLAGS: -fopenmp
// LEVELS: O2
#include "check.h"
#include "passive.h"

enum { N = 4000 };

// x[0] is a stiffness and the rest are positions along a chain.
double chain_energy(const double *x, int n) {
  double energy = 0;
#pragma omp parallel for reduction(+ : energy) num_threads(4)
  for (int i = 2; i < n; i++)
    energy += x[0] * (x[i] - x[i - 1]) * (x[i] - x[i - 1]);
  return energy;
}

int main(void) {
  static double x[N], dx[N], want[N];
  for (int i = 0; i < N; i++)
    x[i] = 2 + sin(i);
  for (int i = 2; i < N; i++) {
    double gap = x[i] - x[i - 1];
    want[0] += gap * gap;
    want[i] += 2 * x[0] * gap;
    want[i - 1] -= 2 * x[0] * gap;
  }
  __enzyme_autodiff((void *)chain_energy, enzyme_dup, x, dx, enzyme_const, N);
  for (int i = 0; i < N; i++)
    CHECK_NEAR(dx[i], want[i], 1e-10);
  return check_done();
}
