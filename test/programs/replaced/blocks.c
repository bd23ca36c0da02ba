// A C struct whose array is replaced by one of the same length, reallocated or cut short.
#include "check.h"
#include <stdlib.h>

typedef struct {
  double *data;
  int length, step;
} Array;

static void squared(Array *a) {
  double *next = malloc(a->length * sizeof *next);
  for (int i = 0; i < a->length; i++)
    next[i] = a->data[i] * a->data[i];
  free(a->data);
  a->data = next;
  a->step++;
}

static double extended(Array *a) {
  a->data = realloc(a->data, (a->length + 1) * sizeof *a->data);
  a->data[a->length] = a->data[0] * a->data[a->length - 1];
  return a->data[a->length++];
}

static void summed(Array *a) {
  double *total = calloc(1, sizeof *total);
  for (int i = 0; i < a->length; i++)
    *total += (i + 1) * a->data[i];
  free(a->data);
  *a = (Array){total, 1, 0};
}

static Array filled(int length, double value) {
  Array a = {calloc(length, sizeof *a.data), length, 0};
  for (int i = 0; i < length; i++)
    a.data[i] = value;
  return a;
}

int main(void) {
  for (int n = 2; n < 7; n++) {
    Array a = filled(n, 3), da = filled(n, 1);
    __enzyme_autodiff((void *)squared, &a, &da);
    CHECK_EQ(da.data[0] + da.data[n - 1], 12);
    __enzyme_autodiff((void *)summed, &a, &da);
    CHECK_EQ(da.data[n - 1], 6 * n);
    free(a.data), free(da.data);

    a = filled(n, 3), da = filled(n, 0);
    __enzyme_autodiff((void *)extended, &a, &da);
    CHECK_EQ(da.data[0] + 10 * da.data[n - 1] + 100 * da.data[n], 33);
    free(a.data), free(da.data);
  }
  return check_done();
}
