// Registered reverse rules replace the body's derivative, for scalars and for pointers with a tape.
#include "check.h"
#include <stdlib.h>

// Rounding with a straight-through gradient: the body's own derivative is zero.
__attribute__((noinline)) double snap(double x) { return floor(x + 0.5); }
double snap_forward(double x) { return snap(x); }
double snap_backward(double x, double dresult) { return dresult; }
void *__enzyme_register_gradient_snap[] = {(void *)snap, (void *)snap_forward,
                                           (void *)snap_backward};

// An augmented primal with nothing to record may be empty; this rule clips the gradient.
__attribute__((noinline)) double steep(double x) { return 1000 * x; }
void steep_forward(double x) {}
double steep_backward(double x, double dresult) { return fmin(1000 * dresult, 50); }
void *__enzyme_register_gradient_steep[] = {(void *)steep, (void *)steep_forward,
                                            (void *)steep_backward};

// The integer parameter is doubled too, like every parameter that is not floating.
static int forwards, backwards;
__attribute__((noinline)) void square_all(double *v, int n) {
  for (int i = 0; i < n; i++)
    v[i] *= v[i];
}
void *square_forward(double *v, double *dv, int n, int n_again) {
  double *before = malloc(n * sizeof *before);
  for (int i = 0; i < n; i++)
    before[i] = v[i];
  square_all(v, n_again);
  forwards++;
  return before;
}
void square_backward(double *v, double *dv, int n, int n_again, void *tape) {
  for (int i = 0; i < n; i++)
    dv[i] *= 2 * ((double *)tape)[i];
  free(tape);
  backwards++;
}
void *__enzyme_register_gradient_square[] = {(void *)square_all, (void *)square_forward,
                                             (void *)square_backward};

static double snapped(double x) { return snap(3 * x) * x; }
static double clipped(double x) { return steep(x * x); }
static double fourth_powers(double x) {
  double v[2] = {x, 2 * x};
  square_all(v, 2);
  square_all(v, 2);
  return v[0] + v[1];
}

int main(void) {
  CHECK_EQ(__enzyme_autodiff((void *)snapped, 1.25), 3 * 1.25 + 4);
  CHECK_EQ(__enzyme_autodiff((void *)clipped, 3.0), 300);
  CHECK_EQ(__enzyme_autodiff((void *)fourth_powers, 0.5), 17 * 4 * 0.125);
  CHECK_EQ(forwards, 2), CHECK_EQ(backwards, 2);
  return check_done();
}
