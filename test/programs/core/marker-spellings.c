// A marker is known by its name, not its value: declared or defined, loaded, copied or passed by address.
#define OWN_DECLARATIONS
#include "check.h"

extern int enzyme_const; // defined nowhere: no reference may survive to the link
int enzyme_dup;
int enzyme_out = 0;
double __enzyme_autodiff(void *, ...);

static double f(double a, double b, const double *c) { return a * b * b * *c; }

int main(void) {
  double c = 5, dc = 0;
  CHECK_EQ(__enzyme_autodiff((void *)f, enzyme_const, 2.0, enzyme_out, 3.0, enzyme_dup, &c, &dc),
           60);
  CHECK_EQ(dc, 18);
  CHECK_EQ(__enzyme_autodiff((void *)f, &enzyme_out, 2.0, &enzyme_const, 3.0, &enzyme_const, &c),
           45);
  int copy = enzyme_const;
  CHECK_EQ(__enzyme_autodiff((void *)f, copy, 2.0, 3.0, copy, &c), 60);
  return check_done();
}
