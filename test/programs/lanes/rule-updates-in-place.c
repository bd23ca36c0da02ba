// Rules run once for each direction, and yet their functions change memory only once.
// FLAGS: -lopenblas
#include "check.h"
#include <cblas.h>
#include <stdlib.h>
#include <string.h>

enum { N = 100 };
static int calls;

// It works through a block and a local of its own, and counts its calls.
__attribute__((noinline)) static void put(double *to, double value) { *to = value; }

void turn(double *v) {
  double *old = memcpy(malloc(N * sizeof *v), v, N * sizeof *v), first;
  put(&first, v[0]);
  for (int i = 0; i < N; ++i)
    put(&v[i], old[i] * (i + 1 < N ? old[i + 1] : first));
  free(old);
  ++calls;
}

void turn_tangent(double *v, double *dv) {
  double first = dv[0];
  for (int i = 0; i < N; ++i)
    dv[i] = dv[i] * v[(i + 1) % N] + v[i] * (i + 1 < N ? dv[i + 1] : first);
  turn(v);
}

void *turn_forward(double *v, double *dv) {
  void *old = memcpy(malloc(N * sizeof *v), v, N * sizeof *v);
  turn(v);
  return old;
}

void turn_reverse(double *v, double *dv, void *tape) {
  double *old = tape, seeds[N];
  memcpy(seeds, dv, sizeof seeds);
  for (int i = 0; i < N && dv != v; ++i)
    dv[i] = seeds[i] * old[(i + 1) % N] + seeds[(i + N - 1) % N] * old[(i + N - 1) % N];
  free(old);
}

// The library writes, and the adjoint divides again instead of keeping a tape.
void scale(double *v, double k) { cblas_dscal(N, k, v, 1); }

void scale_tangent(double *v, double *dv, double k, double dk) {
  scale(dv, k);
  cblas_daxpy(N, dk, v, 1, dv, 1);
  scale(v, k);
}

void scale_forward(double *v, double *dv, double k) { scale(v, k); }

double scale_reverse(double *v, double *dv, double k) {
  scale(v, 1 / k);
  double dk = cblas_ddot(N, v, 1, dv, 1);
  scale(dv, k);
  return dk;
}

// Only the call makes this one work in place.
void sine(double *y, const double *x) { *y = sin(*x); }

void sine_tangent(double *y, double *dy, const double *x, const double *dx) {
  *dy = cos(*x) * *dx;
  sine(y, x);
}

void *__enzyme_register_derivative_turn[] = {turn, turn_tangent};
void *__enzyme_register_gradient_turn[] = {turn, turn_forward, turn_reverse};
void *__enzyme_register_derivative_scale[] = {scale, scale_tangent};
void *__enzyme_register_gradient_scale[] = {scale, scale_forward, scale_reverse};
void *__enzyme_register_derivative_sine[] = {sine, sine_tangent};

static void f(const double *x, double *y) {
  double v[N];
  for (int i = 0; i < N; ++i)
    v[i] = x[i % 2] + 0.01 * i;
  sine(&v[1], &v[1]);
  turn(v);
  scale(v, x[0]);
  y[0] = v[0] + v[N - 1];
  y[1] = v[1] + v[50];
}

static double output(const double *x, int index) {
  double y[2];
  f(x, y);
  return y[index];
}

int main(void) {
  double x[] = {1.5, 0.7}, y[2], units[2][2] = {{1, 0}, {0, 1}}, columns[2][2], rows[2][2] = {0};
  __enzyme_fwddiff(f, enzyme_width, 2, x, units[0], units[1], y, columns[0], columns[1]);
  CHECK_EQ(calls, 1);
  CHECK_EQ(y[0], output(x, 0));
  __enzyme_autodiff(f, enzyme_width, 2, x, rows[0], rows[1], y, units[0], units[1]);
  CHECK_EQ(calls, 3);
  for (int i = 0; i < 2; ++i)
    for (int j = 0; j < 2; ++j) {
      CHECK_FD(columns[j][i], output(x, i), x[j]);
      CHECK_FD(rows[i][j], output(x, i), x[j]);
    }
  return check_done();
}
