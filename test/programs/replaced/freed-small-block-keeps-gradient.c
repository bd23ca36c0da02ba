// The function replaces its argument's heap block of three doubles, and frees the old one.
// The caller keeps the old shadow, in which the gradient of the last element belongs.
#include "check.h"
#include <stdlib.h>

typedef struct {
  double *data;
} State;

static double advance(State *s) {
  double *next = malloc(3 * sizeof *next);
  next[0] = next[1] = next[2] = s->data[2] * s->data[2];
  free(s->data);
  s->data = next;
  return next[0];
}

int main(void) {
  double *values = malloc(3 * sizeof *values), *gradient = calloc(3, sizeof *gradient);
  values[0] = 1, values[1] = 2, values[2] = 3;
  State s = {values}, ds = {gradient};
  __enzyme_autodiff((void *)advance, &s, &ds);
  // If the old shadow has been freed, it is among the next blocks of its size.
  double kept = 6;
  for (int i = 0; i < 8; i++) {
    double *volatile fresh = malloc(3 * sizeof *values);
    if (fresh == gradient)
      kept = 0;
  }
  CHECK_EQ(kept ? gradient[2] : 0, 6);
  return check_done();
}
