// Inactive functions overwrite some active floats, and only look at others.
#include "check.h"

typedef struct {
  double a, b, c;
} Triple;

static volatile int two = 2;
static double level;

static void count_up(double *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = i;
}
static Triple make(int a) { return (Triple){a, 2, 3}; }
static void show(double *value) { fprintf(stderr, "%g\n", *value); }
static void reset(void) { level = 2; }

void *__enzyme_inactivefn_count_up = count_up, *__enzyme_inactivefn_make = make,
     *__enzyme_inactivefn_show = show, *__enzyme_inactivefn_reset = reset;

static double f(double x) {
  double powers[3] = {x, x * x, x * x * x}, sum = powers[1];
  count_up(powers, two);
  show(&powers[2]);
  level = x;
  sum *= level;
  reset();
  for (int i = 0; i < two; i++) {
    Triple t = make(i);
    t.b *= x;
    show(&t.b);
    sum += t.b * x;
  }
  return sum + powers[1] * x + powers[2] + level * x;
}

int main(void) {
  double x = 1.3;
  CHECK_FD(__enzyme_autodiff((void *)f, x), f(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)f, x, 1.0), f(x), x);
  return check_done();
}
