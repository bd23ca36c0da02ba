// __enzyme_batch evaluates a function once per lane, with per-lane and shared arguments.
#define OWN_DECLARATIONS
#include "check.h"

extern int enzyme_width, enzyme_vector, enzyme_scalar;
struct Three {
  double a, b, c;
};
template <class R, class... A> R __enzyme_batch(void *, A...);

static double affine(double x, double k) { return k * x + 1; }

int main() {
  Three r = __enzyme_batch<Three>((void *)affine, enzyme_width, 3, enzyme_vector, 1.0, 2.0, 3.0,
                                  enzyme_scalar, 10.0);
  CHECK_EQ(r.a, 11), CHECK_EQ(r.b, 21), CHECK_EQ(r.c, 31);
  // Without a marker an argument is per lane.
  r = __enzyme_batch<Three>((void *)affine, enzyme_width, 3, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0);
  CHECK_EQ(r.a, 5), CHECK_EQ(r.b, 11), CHECK_EQ(r.c, 19);
  return check_done();
}
