// Reverse rules can return a tape beside the result, several gradients, or a pointer with its shadow.
#include "check.h"
#include <stdlib.h>

struct Recorded {
  void *tape;
  double value;
};
struct Gradients {
  double dx, dy;
};
struct RecordedPointer {
  void *tape;
  double *value, *shadow;
};

// The rule scales the true gradient by 10, so that its use shows.
__attribute__((noinline)) double product(double x, double y) { return x * y; }
struct Recorded product_forward(double x, double y) {
  double *scale = malloc(sizeof *scale);
  *scale = 10;
  return (struct Recorded){scale, x * y};
}
struct Gradients product_backward(double x, double y, double dresult, void *tape) {
  double scale = *(double *)tape * dresult;
  free(tape);
  return (struct Gradients){scale * y, scale * x};
}
void *__enzyme_register_gradient_product[] = {(void *)product, (void *)product_forward,
                                              (void *)product_backward};

// The rule sends the second element's gradient to the first element's shadow.
__attribute__((noinline)) double *second(double *v) { return v + 1; }
struct RecordedPointer second_forward(double *v, double *dv) {
  return (struct RecordedPointer){0, v + 1, dv};
}
void second_backward(double *v, double *dv, void *tape) {}
void *__enzyme_register_gradient_second[] = {(void *)second, (void *)second_forward,
                                             (void *)second_backward};

static double squared_product(double x) {
  double p = product(x, x + 1);
  return p * p;
}
static double squared_second(double *v) {
  double s = *second(v);
  return s * s;
}

int main(void) {
  CHECK_EQ(__enzyme_autodiff((void *)squared_product, 2.0), 2 * 6 * 10 * 5);
  double v[2] = {1, 3}, dv[2] = {0, 0};
  __enzyme_autodiff((void *)squared_second, v, dv);
  CHECK_EQ(dv[0], 6), CHECK_EQ(dv[1], 0);
  return check_done();
}
