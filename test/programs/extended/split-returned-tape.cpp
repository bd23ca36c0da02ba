// The augmented primal returns a tape and the result; the adjoint takes a seed and that tape, later and repeatedly.
#define OWN_DECLARATIONS
#include "check.h"
#include <stdlib.h>

extern int enzyme_nofree;
template <class R, class... A> R __enzyme_augmentfwd(void *, A...);
template <class R, class... A> R __enzyme_reverse(void *, A...);
struct WithValue {
  void *tape;
  double value;
};
struct WithPointer {
  void *tape;
  double *value, *shadow;
};

static double norm(const double *v, int n, double k) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += v[i] * v[i];
  return k * sum;
}
static void square(double *x) { *x *= *x; }
static double *boxed_cube(double x) {
  double *box = (double *)malloc(sizeof(double));
  *box = x * x * x;
  return box;
}

int main() {
  double v[2] = {1, 2}, dv[2] = {0, 0};
  WithValue a = __enzyme_augmentfwd<WithValue>((void *)norm, v, dv, 2, 3.0);
  CHECK_EQ(a.value, 15), CHECK_EQ(dv[1], 0);
  v[0] = v[1] = -99; // the tape has what the adjoint needs
  CHECK_EQ(__enzyme_reverse<double>((void *)norm, enzyme_nofree, v, dv, 2, 3.0, 10.0, a.tape), 50);
  CHECK_EQ(dv[0], 60), CHECK_EQ(dv[1], 120);
  CHECK_EQ(__enzyme_reverse<double>((void *)norm, v, dv, 2, 3.0, 1.0, a.tape), 5);
  CHECK_EQ(dv[0], 66), CHECK_EQ(dv[1], 132);

  double x = 3, dx = 0;
  void *first = __enzyme_augmentfwd<void *>((void *)square, &x, &dx);
  void *second = __enzyme_augmentfwd<void *>((void *)square, &x, &dx);
  dx = 1;
  __enzyme_reverse<void>((void *)square, &x, &dx, second);
  __enzyme_reverse<void>((void *)square, &x, &dx, first);
  CHECK_EQ(x, 81), CHECK_EQ(dx, 108);

  // A returned pointer comes with its shadow, which is where the seed goes.
  WithPointer b = __enzyme_augmentfwd<WithPointer>((void *)boxed_cube, 2.0);
  CHECK_EQ(*b.value, 8), CHECK_EQ(*b.shadow, 0);
  *b.shadow = 0.5;
  CHECK_EQ(__enzyme_reverse<double>((void *)boxed_cube, 2.0, b.tape), 6);
  return check_done();
}
