// Forward mode overwrites the tangents of what is written and keeps those of what is only read.
#include "check.h"

static void update(const double *in, double *state, double *out) {
  out[0] = in[0] * in[1];
  out[1] += in[0] * in[0];
  out[2] = 4;
  *state = *state * *state;
}

int main(void) {
  double in[2] = {2, 3}, din[2] = {1, 10};
  double state = 5, dstate = 2;
  double out[4] = {9, 1, 9, 9}, dout[4] = {50, 60, 70, 80};
  __enzyme_fwddiff((void *)update, enzyme_dup, in, din, enzyme_dup, &state, &dstate, enzyme_dup,
                   out, dout);
  CHECK_EQ(din[0], 1), CHECK_EQ(din[1], 10), CHECK_EQ(dstate, 20);
  CHECK_EQ(dout[0], 23), CHECK_EQ(dout[1], 64), CHECK_EQ(dout[2], 0), CHECK_EQ(dout[3], 80);
  CHECK_EQ(out[0], 6), CHECK_EQ(out[1], 5), CHECK_EQ(out[2], 4), CHECK_EQ(state, 25);
  return check_done();
}
