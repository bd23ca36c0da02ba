// Shortcuts under nested requests, at a width, in split requests and in parallel loops.
// FLAGS: -fopenmp
#include "check.h"

void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);
extern int enzyme_tape;

static volatile int three = 3;

__attribute__((noinline)) static void add_scaled(int n, double a, const double *x, double *y) {
  if (a == 0)
    return;
  for (int i = 0; i < n; i++)
    y[i] += a * x[i];
}

// It is (1 + a b) (2 + a b^2) (3 + a).
static double product(double a, double b) {
  double x[3] = {b, b * b, 1}, y[3] = {1, 2, 3};
  add_scaled(three, a, x, y);
  return y[0] * y[1] * y[2];
}

static double tangent_by_a(double a, double b) {
  return __enzyme_fwddiff((void *)product, a, 1.0, enzyme_const, b);
}
static double slope_by_a(double a, double b) {
  return __enzyme_autodiff((void *)product, a, enzyme_const, b);
}
// The inner request takes the tested value as a constant.
static double slope_by_b(double a, double b) {
  return __enzyme_autodiff((void *)product, enzyme_const, a, b);
}

static double by_mode(double mode, double x) { return mode == 0 ? x * x : x * x * x; }
static double slope_by_mode(double mode, double x) {
  return __enzyme_autodiff((void *)by_mode, enzyme_const, mode, x);
}

static void check_nested(void) {
  CHECK_EQ(__enzyme_fwddiff((void *)tangent_by_a, 0.0, 1.0, enzyme_const, 2.0), 64);
  CHECK_EQ(__enzyme_autodiff((void *)tangent_by_a, 0.0, enzyme_const, 2.0), 64);
  CHECK_EQ(__enzyme_fwddiff((void *)slope_by_a, 0.0, 1.0, enzyme_const, 2.0), 64);
  CHECK_EQ(__enzyme_autodiff((void *)slope_by_a, enzyme_const, 0.0, 2.0), 18);
  CHECK_EQ(__enzyme_fwddiff((void *)slope_by_b, 0.0, 1.0, enzyme_const, 2.0), 18);
  CHECK_EQ(__enzyme_autodiff((void *)slope_by_b, 0.0, enzyme_const, 2.0), 18);
  CHECK_EQ(__enzyme_fwddiff((void *)slope_by_mode, enzyme_const, 0.0, 0.0, 1.0), 2);
}

static void step(const double *a, const double *x, double *y) { add_scaled(three, *a, x, y); }

static void check_lanes(void) {
  double a = 0, da[2] = {1, 2}, x[3] = {4, 5, 6}, y[3] = {-0.0, 1, 1}, dy[2][3] = {{0}};
  __enzyme_fwddiff((void *)step, enzyme_width, 2, &a, &da[0], &da[1], enzyme_const, x, y, dy[0],
                   dy[1]);
  CHECK_EQ(dy[0][2], 6);
  CHECK_EQ(dy[1][0], 8);
  CHECK_EQ(signbit(y[0]) != 0, 1);
  __enzyme_autodiff((void *)step, enzyme_width, 2, &a, &da[0], &da[1], enzyme_const, x, y, dy[0],
                    dy[1]);
  CHECK_EQ(da[0], 1 + 77);
  CHECK_EQ(da[1], 2 + 2 * 77);
}

static void check_split(void) {
  double a = 0, da = 0, x[3] = {4, 5, 6}, y[3] = {-0.0, 1, 1}, dy[3] = {1, 1, 1};
  void *tape = __enzyme_augmentfwd((void *)step, &a, &da, enzyme_const, x, y, dy);
  CHECK_EQ(signbit(y[0]) != 0, 1);
  __enzyme_reverse((void *)step, &a, &da, enzyme_const, x, y, dy, tape);
  CHECK_EQ(da, 15);
}

static double in_parallel(const double *w, const double *x, double *y, int n) {
  double total = 0;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < n; i++)
    if (w[i] != 0) {
      y[i] = y[i] * exp(w[i]);
#pragma omp atomic
      total += w[i] * x[i];
    }
  return total + y[0] + y[1] + y[2];
}

static void check_parallel(void) {
  double w[3] = {0}, dw[3] = {0}, x[3] = {4, 5, 6}, y[3] = {1, 2, 3}, dy[3] = {0};
  __enzyme_autodiff((void *)in_parallel, w, dw, enzyme_const, x, y, dy, three);
  for (int i = 0; i < 3; i++)
    CHECK_EQ(dw[i], x[i] + y[i]);
}

int main(void) {
  check_nested();
  check_lanes();
  check_split();
  check_parallel();
  return check_done();
}
