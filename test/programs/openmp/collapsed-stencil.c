// A time-stepped nonlinear stencil whose collapsed OpenMP loop nest reads cells shared between threads.
// FLAGS: -fopenmp
// LEVELS: O2
#include "check.h"
#include "passive.h"
#include <stdlib.h>
#include <string.h>

static void react_and_diffuse(const double *u, double *next, int n) {
#pragma omp parallel for collapse(2) num_threads(3)
  for (int i = 1; i < n - 1; ++i)
    for (int j = 1; j < n - 1; ++j) {
      int c = i * n + j;
      next[c] = u[c] + 0.2 * (u[c - 1] + u[c + 1] + u[c - n] + u[c + n] - 4 * u[c]) +
                0.1 * u[c] * (1 - u[c]);
    }
}

double final_energy(const double *initial, int n) {
  const size_t bytes = sizeof(double) * n * n;
  double *a = malloc(bytes), *b = malloc(bytes), energy = 0;
  memcpy(a, initial, bytes);
  memcpy(b, initial, bytes);
  for (int step = 0; step < 2; ++step) {
    react_and_diffuse(a, b, n);
    react_and_diffuse(b, a, n);
  }
  for (int c = 0; c < n * n; ++c)
    energy += a[c] * a[c];
  free(a);
  free(b);
  return energy;
}

int main(void) {
  enum { N = 9 };
  double u[N * N], du[N * N] = {0};
  for (int c = 0; c < N * N; ++c)
    u[c] = 0.5 + 0.4 * sin(1.3 * c);
  __enzyme_autodiff((void *)final_energy, enzyme_dup, u, du, enzyme_const, N);
  for (int c = 0; c < N * N; c += 4)
    CHECK_FD(du[c], final_energy(u, N), u[c]);
  return check_done();
}
