// Derivatives follow the elements that qsort moves and that bsearch finds.
#include "orders.h"

#include <stdlib.h>

typedef struct {
  double value;
  int origin;
} Sample;

static int by_value(const void *a, const void *b) {
  double x = ((const Sample *)a)->value, y = ((const Sample *)b)->value;
  return (x > y) - (x < y);
}

static double ranked(const double *p) {
  Sample samples[5] = {{p[0], 1}, {p[1] * p[2], 2}, {p[2], 3}, {-p[0], 4}, {p[1], 5}};
  Sample key = samples[1];
  qsort(samples, 5, sizeof *samples, by_value);
  const Sample *found = bsearch(&key, samples, 5, sizeof *samples, by_value);
  return samples[0].value * samples[3].value * samples[4].origin + found->value * found[1].value;
}
DIFFERENTIATE(ranked)

int main(void) {
  check_orders(&ranked_derivatives, ranked, 1.5, 2.25, -0.75, 1e-9);
  return check_done();
}
