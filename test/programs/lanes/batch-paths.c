// The lanes of a batch may take different paths, and have their effects in order.
#include "check.h"

extern int enzyme_vector, enzyme_scalar, enzyme_buffer;
typedef struct {
  double lane[3];
} Three;
typedef struct {
  struct {
    double value;
    long steps;
  } lane[3];
} Counted;
Three __enzyme_batch(void *, ...);
Counted __enzyme_batch_counted(void *, ...);
void __enzyme_batch_void(void *, ...);

static double horner(double x, const double *c, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum = sum * x + c[i];
  return sum;
}

typedef struct {
  double value;
  long steps;
} Halved;

static Halved halve(double x) {
  Halved h = {x, 0};
  for (; h.value > 1; h.steps++)
    h.value /= 2;
  return h;
}

static Halved split(double x) { return (Halved){x - (long)x, (long)x}; }

static void add_up(double *cell, double *total) { *cell = *total += *cell; }

static double sum_of_lanes(double x) {
  double c[] = {1, 0, x};
  Three t =
      __enzyme_batch(horner, enzyme_width, 3, x, 2 * x, 1.0, enzyme_scalar, c, enzyme_scalar, 3);
  return t.lane[0] + t.lane[1] + t.lane[2];
}

int main(void) {
  CHECK_EQ(sum_of_lanes(3), 12 + 39 + 4);
  CHECK_EQ(__enzyme_autodiff(sum_of_lanes, 3.0), 33);

  Counted c = __enzyme_batch_counted(halve, enzyme_width, 3, 0.5, 3.0, 20.0);
  CHECK_EQ(c.lane[0].steps, 0), CHECK_EQ(c.lane[1].value, 0.75), CHECK_EQ(c.lane[2].steps, 5);
  c = __enzyme_batch_counted(split, enzyme_width, 3, 0.5, 3.25, 20.75);
  CHECK_EQ(c.lane[1].steps, 3), CHECK_EQ(c.lane[1].value, 0.25), CHECK_EQ(c.lane[2].steps, 20);

  double cells[] = {1, 2, 3}, total = 0;
  __enzyme_batch_void(add_up, enzyme_width, 3, enzyme_buffer, sizeof(double), enzyme_vector, cells,
                      enzyme_scalar, &total);
  CHECK_EQ(cells[1], 3), CHECK_EQ(cells[2], 6);
  return check_done();
}
