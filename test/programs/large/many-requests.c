// One function makes requests by the hundred, on parts of an array and of a struct.
#include "shapes.h"

typedef struct {
  int count;
  double weight, values[3];
} Cell;

static double chain(const double *x, int n) {
  double s = 1;
  for (int i = 0; i < n; i++)
    s = sin(s) * x[i];
  return s;
}

static double weigh(const Cell *cell) {
  Cell copy = *cell;
  return copy.weight * chain(copy.values, copy.count);
}

static double wave(double a) { return a * sin(a); }

static Cell cells[230], shadows[230];

#define REQUESTS(k)                                                                                \
  __enzyme_autodiff((void *)chain, enzyme_dup, x + k, dx + k, enzyme_const, n);                    \
  __enzyme_autodiff((void *)weigh, enzyme_dup, &cells[k], &shadows[k]);                            \
  __enzyme_autodiff((void *)chain, enzyme_dup, cells[k].values + 1, shadows[k].values + 1, 2);     \
  slopes += __enzyme_autodiff((void *)wave, x[k]);

static double total(const double *x, int n) {
  double sum = 0;
  for (int k = 100; k < 230; k++)
    sum += chain(x + k, n) + weigh(&cells[k]) + chain(cells[k].values + 1, 2);
  return sum;
}

static double gradients(const double *x, double *dx, int n) {
  double slopes = 0;
  MANY(REQUESTS)
  return slopes;
}

int main(void) {
  double x[240], dx[240] = {0}, slopes = 0;
  for (int i = 0; i < 240; i++)
    x[i] = 1 + cos(i) / 2;
  for (int k = 100; k < 230; k++) {
    cells[k] = (Cell){1 + k % 3, x[k], {x[k + 1], x[k + 2], x[k + 3]}};
    slopes += sin(x[k]) + x[k] * cos(x[k]);
  }
  CHECK_EQ(gradients(x, dx, 3), slopes);
  for (int k = 100; k < 230; k += 7) {
    CHECK_FD(dx[k], total(x, 3), x[k]);
    CHECK_FD(shadows[k].weight, total(x, 3), cells[k].weight);
    CHECK_FD(shadows[k].values[1], total(x, 3), cells[k].values[1]);
  }
  return check_done();
}
