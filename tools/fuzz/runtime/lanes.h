// The requests of subject.h at width 3. The directions get multiples of the driver's shadows, and
// the driver gets the mean of what they come to, so a fault in any one shows.
#pragma once
#include "subject.h"

extern "C" {
extern int enzyme_width, enzyme_dupv;
void __enzyme_autodiff_void(void *, ...);
}

/// Copies of the block that holds a set of shadows, which are merged again on destruction.
class Lanes {
public:
  static constexpr double scales[3] = {1, -2, 4};
  static constexpr int cells = 32, stride = cells * sizeof(double);

  explicit Lanes(Active shadows) : shadows(shadows) {
    for (int lane = 0; lane < 3; lane++)
      for (double *cell = shadows.x; cell <= shadows.scalar; cell++)
        copies[lane][cell - shadows.x] = scales[lane] * *cell;
  }

  ~Lanes() {
    for (int i = 0; shadows.x + i <= shadows.scalar; i++)
      shadows.x[i] = mean(copies[0][i], copies[1][i], copies[2][i]);
  }

  static double mean(double a, double b, double c) {
    return a + (b / scales[1] - a) / 3 + (c / scales[2] - a) / 3;
  }
  double *of(double *shadow) { return copies[0] + (shadow - shadows.x); }

private:
  Variables<double> shadows;
  double copies[3][cells];
};

#define FUZZ_STRIDED(v, lanes, d, name) enzyme_dupv, Lanes::stride, v.name, lanes.of(d.name)
#define FUZZ_LANES_OF(v, lanes, d)                                                                 \
  FUZZ_STRIDED(v, lanes, d, x), FUZZ_STRIDED(v, lanes, d, y), FUZZ_STRIDED(v, lanes, d, z)

// The result's seed is 1 in every direction, so `inPlace` leaves it in memory, where it can be
// scaled.
#undef FUZZ_ENTRY_POINTS
#define FUZZ_ENTRY_POINTS(seed, usesFloat)                                                         \
  static void inPlace(real *x, real *y, real *z, real *a, FUZZ_CONSTANT_PARAMETERS) {              \
    *a = f(x, y, z, *a, c, trace, k, shape, b, n, m);                                              \
  }                                                                                                \
  void forward(Active v, Active d, Inactive p) {                                                   \
    Lanes lanes(d);                                                                                \
    __enzyme_fwddiff_void((void *)inPlace, enzyme_width, 3, FUZZ_LANES_OF(v, lanes, d),            \
                          FUZZ_STRIDED(v, lanes, d, scalar), FUZZ_MARKED_CONSTANTS(p.));           \
  }                                                                                                \
  void reverse(Active v, Active d, Inactive p) {                                                   \
    Lanes lanes(d);                                                                                \
    __enzyme_autodiff_void((void *)inPlace, enzyme_width, 3, FUZZ_LANES_OF(v, lanes, d),           \
                           FUZZ_STRIDED(v, lanes, d, scalar), FUZZ_MARKED_CONSTANTS(p.));          \
  }                                                                                                \
  NOINLINE static void gradient(real *x, real *y, real *z, real *a, real *dx, real *dy, real *dz,  \
                                real *da, FUZZ_CONSTANT_PARAMETERS) {                              \
    __enzyme_autodiff_void((void *)inPlace, x, dx, y, dy, z, dz, a, da, FUZZ_MARKED_CONSTANTS());  \
  }                                                                                                \
  void forwardOverReverse(Active v, Active tv, Active d, Active td, Inactive p) {                  \
    Lanes first(tv), second(td);                                                                   \
    __enzyme_fwddiff_void((void *)gradient, enzyme_width, 3, FUZZ_LANES_OF(v, first, tv),          \
                          FUZZ_STRIDED(v, first, tv, scalar), FUZZ_LANES_OF(d, second, td),        \
                          FUZZ_STRIDED(d, second, td, scalar), FUZZ_MARKED_CONSTANTS(p.));         \
  }
