// An array grows by one element at a time. In quadratic time or memory this would not end.
#include "check.h"

#include <stdlib.h>

struct List {
  double *values;
  int count;
};

__attribute__((noinline)) static void append(struct List *list, double value) {
  list->values = realloc(list->values, (list->count + 1) * sizeof *list->values);
  list->values[list->count++] = value;
}

static double collected(double x, int n) {
  struct List list = {0};
  for (int i = 0; i < n; i++)
    append(&list, i ? 0.5 * x * sin(list.values[i / 2]) + x : x);
  double sum = 0;
  while (list.count > 1) {
    list.count--;
    sum += list.values[list.count] * list.values[0];
    list.values = realloc(list.values, list.count * sizeof *list.values);
  }
  free(list.values);
  return sum / n;
}

int main(void) {
  double x = 0.7;
  volatile int n = 2000000;
  double slope = __enzyme_autodiff((void *)collected, x, n);
  CHECK_FD(slope, collected(x, n), x);
  CHECK_NEAR(__enzyme_fwddiff((void *)collected, x, 1.0, n), slope, 1e-9);
  return check_done();
}
