// An array holds inputs that are zero beside elements that were clamped to zero.
#include "check.h"

static volatile int two = 2;

static void rectify(int n, double *x) {
  for (int i = 0; i < n; i++)
    x[i] = fmax(x[i], 0);
}

static double skipping(double *x, const double *w) {
  double product = 1;
  rectify(two, x);
  for (int i = 0; i < 2 * two; i++)
    if (x[i] != 0)
      product *= exp(x[i] * w[i]);
  return product;
}

// Where `w` is zero, the sides agree only by chance.
static double two_laws(double *x, const double *w) {
  double sum = 0;
  rectify(two, x);
  for (int i = 0; i < two; i++)
    sum += x[i] == 0 ? 2 * w[i] : x[i] + w[i];
  return sum;
}

// So they do where the float that was clamped is at -1.
static double by_source(double *x, const double *w) {
  double sum = 0;
  for (int i = 0; i < two; i++)
    x[i] = fmax(w[i], 0);
  for (int i = 0; i < two; i++)
    sum += x[i] == 0 ? 2 * (w[i] + 1) : x[i] + w[i] + 1;
  return sum;
}

// The trial can't perturb what these read.
static double sum_of(const double *w, int n) { return n ? w[n - 1] + sum_of(w, n - 1) : 0; }
static double twice(const double *w, int n) { return n ? 2 * w[n - 1] + twice(w, n - 1) : 0; }
static double in_callees(double *x, const double *w) {
  rectify(two, x);
  return x[two - 2] == 0 ? sum_of(w, two) : x[two - 2] + twice(w, two);
}

int main(void) {
  double x[] = {-1, 0.5, 0, 1}, w[] = {1, 2, 3, 4}, dx[4] = {0}, dw[4] = {0};
  __enzyme_autodiff((void *)skipping, x, dx, w, dw);
  CHECK_EQ(dx[0], 0);
  CHECK_EQ(dx[1], 2 * exp(5));
  CHECK_EQ(dx[2], 3 * exp(5));
  CHECK_EQ(dw[3], exp(5));

  double tangents[] = {0, 0}, seeds[] = {1, 10};
  CHECK_EQ(__enzyme_fwddiff((void *)two_laws, (double[]){-1, 1}, tangents, (double[]){0, 0}, seeds),
           12);
  CHECK_EQ(__enzyme_fwddiff((void *)by_source, x, tangents, (double[]){-1, 1}, seeds), 22);
  x[0] = -1;
  CHECK_EQ(__enzyme_fwddiff((void *)in_callees, x, tangents, (double[]){0, 0}, seeds), 11);
  return check_done();
}
