// After enzyme_interleave come all shadows in order, and an unmarked parameter repeats the previous activity.
#define OWN_DECLARATIONS
#include "check.h"

extern int enzyme_dup, enzyme_const, enzyme_interleave, enzyme_noret, enzyme_dup_return,
    enzyme_active_return;
template <class R, class... A> R __enzyme_fwddiff(A...);
template <class R, class... A> R __enzyme_autodiff(A...);

static void kernel(const double *a, const double *b, const double *x, double *y) {
  *y = *a * *b * *x * *x;
}
static double scalars(double x, double y) { return x * y * y; }

int main() {
  double a = 2, b = 5, x = 3, dx = 1, y, dy;
  __enzyme_fwddiff<void>(kernel, enzyme_const, &a, &b, enzyme_dup, &x, &y, enzyme_interleave, &dx,
                         &dy);
  CHECK_EQ(y, 90), CHECK_EQ(dy, 60);
  dx = 0, dy = 2;
  __enzyme_autodiff<void>(kernel, enzyme_const, &a, &b, enzyme_dup, &x, &y, enzyme_interleave, &dx,
                          &dy);
  CHECK_EQ(dx, 120);

  // The explicit forms of the defaults for a result change nothing.
  CHECK_EQ(__enzyme_fwddiff<double>(scalars, &enzyme_dup_return, &enzyme_noret, enzyme_dup, 2.0,
                                    enzyme_dup, 3.0, enzyme_interleave, 1.0, 10.0),
           129);
  CHECK_EQ(__enzyme_autodiff<double>(scalars, &enzyme_active_return, &enzyme_noret, enzyme_const,
                                     2.0, 3.0),
           12);
  return check_done();
}
