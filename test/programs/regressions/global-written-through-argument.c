// A global array that is passed with a shadow and written through the argument is also read by name.
#include "check.h"
double state[2] = {2, 3}, dstate[2];
static double energy(void) { return state[0] * state[1]; }
double f(double *s, double k) {
  s[0] *= k;
  return energy();
}
int main(void) {
  CHECK_EQ(__enzyme_autodiff(f, state, dstate, 5.0), 6);
  return check_done();
}
