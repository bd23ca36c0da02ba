// Solvers that keep their workspace beside the equation's parameters, and start warm.
// FLAGS: -lopenblas
#include "check.h"
#include <kinase/solvers.h>
#include <string.h>

void dgesv_(const int *, const int *, double *, const int *, int *, double *, const int *, int *);

enum { N = 3 };

struct system {
  double p[N], jacobian[N * N], step[N], scratch[N], *work;
};

static void residual(int n, const double *x, double *y, void *data) {
  struct system *s = data;
  for (int i = 0; i < n; i++)
    s->scratch[i] = x[i] * x[i] * x[i];
  for (int i = 0; i < n; i++)
    y[i] = s->scratch[i] + x[i] + s->work[i] * x[(i + 1) % n] - s->p[i];
}

static int newton(int n, double *x, void *data) {
  struct system *s = data;
  int one = 1, pivots[N], info = 0;
  for (int round = 0; round < 30 && !info; round++) {
    residual(n, x, s->step, s);
    memset(s->jacobian, 0, sizeof s->jacobian);
    for (int i = 0; i < n; i++) {
      s->work[n + i] = s->scratch[i] = 3 * x[i] * x[i] + 1;
      s->jacobian[i * n + i] = s->work[n + i];
      s->jacobian[(i + 1) % n * n + i] = s->work[i];
    }
    dgesv_(&n, &one, s->jacobian, &n, pivots, s->step, &n, &info);
    for (int i = 0; i < n; i++)
      x[i] -= s->step[i];
  }
  return info;
}

static double response(double p) {
  static double x[N];
  double work[2 * N] = {p, p / 2, 0.1};
  struct system s = {{1, p, 2 * p}, .work = work};
  kinase_root(N, x, residual, newton, &s);
  return x[0] * x[1] + x[2];
}

int main(void) {
  for (double p = 0; p < 0.5; p += 0.25) {
    CHECK_FD(__enzyme_autodiff((void *)response, p), response(p), p);
    CHECK_FD(__enzyme_fwddiff((void *)response, p, 1.0), response(p), p);
  }
  return check_done();
}
