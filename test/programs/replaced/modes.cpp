// An output that is assigned, at a width, in split mode and under an outer tangent.
#include "check.h"
#include <vector>

using Vector = std::vector<double>;

CHECK_MARKER enzyme_width;
template <class R, class... A> R __enzyme_augmentfwd(void *, A...);
template <class... A> void __enzyme_reverse(void *, A...);

static void cubes(const Vector *x, Vector *y) {
  Vector result(x->size());
  for (size_t i = 0; i < x->size(); i++)
    result[i] = (*x)[i] * (*x)[i] * (*x)[i];
  *y = std::move(result);
}

static double weightedSlope(double t) {
  Vector x{1, t}, dx(2), y(2), dy{0, t};
  __enzyme_autodiff((void *)cubes, &x, &dx, &y, &dy);
  return dx[1];
}

static void squared(Vector *x) { *x = Vector{(*x)[0] * (*x)[1], (*x)[1] * (*x)[1]}; }

static double slopeInPlace(double t) {
  Vector x{t, t * t}, dx{1, t};
  __enzyme_autodiff((void *)squared, &x, &dx);
  return dx[1];
}

int main() {
  Vector x{1, 2}, y(2), first(2), second(2), one{1, 0}, other{0, 1};
  __enzyme_autodiff((void *)cubes, enzyme_width, 2, &x, &first, &second, &y, &one, &other);
  CHECK_EQ(first[0] + 100 * first[1], 3);
  CHECK_EQ(100 * second[0] + second[1], 12);

  Vector dx(2), dy{1, 0};
  void *tape = __enzyme_augmentfwd<void *>((void *)cubes, &x, &dx, &y, &dy);
  dy[1] = 10;
  __enzyme_reverse((void *)cubes, &x, &dx, &y, &dy, tape);
  CHECK_EQ(dx[0], 3);
  CHECK_EQ(dx[1], 120);

  CHECK_EQ(__enzyme_fwddiff<double>((void *)weightedSlope, 2.0, 1.0), 36);
  CHECK_EQ(__enzyme_fwddiff<double>((void *)slopeInPlace, 2.0, 1.0), 25);
  return check_done();
}
