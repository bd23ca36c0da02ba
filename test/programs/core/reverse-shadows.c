// Reverse mode adds to the shadows of what is read, consumes those of what is overwritten, and runs the primal once.
#include "check.h"

static void update(const double *in, double *state, double *out) {
  out[0] = in[0] * in[1];   // overwritten
  out[1] += in[0] * in[0];  // added to
  out[2] = 4;               // overwritten by a constant; out[3] is left alone
  *state = *state * *state; // updated in place
}
static double product(const double *a, const double *b) { return *a * *b; }

int main(void) {
  double in[2] = {2, 3}, din[2] = {100, 200};
  double state = 5, dstate = 2;
  double out[4] = {9, 1, 9, 9}, dout[4] = {1, 10, 7, 8};
  __enzyme_autodiff((void *)update, in, din, &state, &dstate, out, dout);
  CHECK_EQ(din[0], 100 + 3 + 40), CHECK_EQ(din[1], 200 + 2), CHECK_EQ(dstate, 20);
  CHECK_EQ(dout[0], 0), CHECK_EQ(dout[1], 10), CHECK_EQ(dout[2], 0), CHECK_EQ(dout[3], 8);
  // Primal memory is as one plain call leaves it: nothing is restored.
  CHECK_EQ(out[0], 6), CHECK_EQ(out[1], 5), CHECK_EQ(out[2], 4), CHECK_EQ(state, 25);

  // Arguments that alias have shadows that alias.
  double x = 3, dx = 0;
  __enzyme_autodiff((void *)product, &x, &dx, &x, &dx);
  CHECK_EQ(dx, 6);
  return check_done();
}
