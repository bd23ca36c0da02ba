// Rules in the forms that Enzyme mishandles, and the hints in function bodies. Each rule gives ten
// times the true derivative, so that its use shows.
#include "check.h"

#include <string.h>

struct Dual {
  double value, tangent;
};
struct Three {
  double a, b, c;
};
struct Floats {
  float a, b;
};
struct Recorded {
  void *tape;
  double value;
};
extern int enzyme_nofree;
struct Three __enzyme_autodiff_three(void *, ...);
struct Three __enzyme_fwddiff_three(void *, ...);
struct Floats __enzyme_autodiff_floats(void *, ...);
struct Recorded __enzyme_augmentfwd(void *, ...);
double __enzyme_fwdsplit(void *, ...);
double __enzyme_reverse(void *, ...);
double __enzyme_call_inactive(void *, ...);
int __enzyme_iter(int, int);
void __enzyme_pointer(void *, ...);
void __enzyme_integer(void *, ...);
void __enzyme_double(void *, ...);

// An augmented primal that returns nothing, an integer that comes once, and three gradients.
double volume(double a, double b, double c, int n) { return n * a * b * c; }
void volume_forward(double a, double b, double c, int n) {}
struct Three volume_reverse(double a, double b, double c, int n, double seed) {
  return (struct Three){10 * seed * n * b * c, 10 * seed * n * a * c, 10 * seed * n * a * b};
}
void *__enzyme_register_gradient_volume[] = {volume, volume_forward, volume_reverse};
static double squared_volume(double a, double b, double c) { return pow(volume(a, b, c, 2), 2); }

float area(float a, float b) { return a * b; }
float area_forward(float a, float b) { return a * b; }
struct Floats area_reverse(float a, float b, float seed) {
  return (struct Floats){10 * seed * b, 10 * seed * a};
}
void *__enzyme_register_gradient_area[] = {area, area_forward, area_reverse};

int twice(double *v) { return *v *= 2, 7; }
int twice_forward(double *v, double *dv) { return twice(v); }
void twice_reverse(double *v, double *dv) { *dv *= 20; }
void *__enzyme_register_gradient_twice[] = {twice, twice_forward, twice_reverse};
static double counted(double x) {
  int count = twice(&x);
  return count * x;
}

double weigh(const double *w, double x) { return *w * x; }
struct Dual weigh_tangent(const double *w, const double *dw, double x, double dx) {
  return (struct Dual){*w * x, 10 * (*w * dx + *dw * x)};
}
void *__enzyme_register_derivative_weigh[] = {weigh, weigh_tangent};

static double slope;
double cube(double x) { return x * x * x; }
struct Recorded cube_forward(double x) {
  slope = 30 * x * x;
  return (struct Recorded){&slope, cube(x)};
}
double cube_tangent(double x, double dx, void *tape) { return *(double *)tape * dx; }
void *__enzyme_register_splitderivative_cube[] = {cube, cube_forward, cube_tangent};
static double shifted_cube(double x) { return cube(x + 1); }

double identity(double x) { return x; }
void *__enzyme_inactivefn_identity = identity;
void *__enzyme_nofree_identity = identity;
static double half_inactive(double x) { return x * identity(x); }

static void check_rules(void) {
  struct Three t = __enzyme_autodiff_three(squared_volume, 1.0, 2.0, 3.0);
  CHECK_EQ(t.a, 2880), CHECK_EQ(t.b, 1440), CHECK_EQ(t.c, 960);
  struct Floats f = __enzyme_autodiff_floats(area, 2.0F, 3.0F);
  CHECK_EQ(f.a, 30), CHECK_EQ(f.b, 20);
  CHECK_EQ(__enzyme_autodiff(counted, 1.0), 140);
  struct Recorded r = __enzyme_augmentfwd(counted, 1.0);
  CHECK_EQ(__enzyme_reverse(counted, enzyme_nofree, 1.0, 1.0, r.tape), 140);
  CHECK_EQ(r.value, 14), CHECK_EQ(__enzyme_reverse(counted, 1.0, 2.0, r.tape), 280);
  double w = 3;
  CHECK_EQ(__enzyme_fwddiff(weigh, enzyme_const, &w, 2.0, 1.0), 30);
  t = __enzyme_fwddiff_three(weigh, enzyme_width, 3, enzyme_const, &w, 2.0, 1.0, 2.0, 3.0);
  CHECK_EQ(t.a, 30), CHECK_EQ(t.c, 90);
  r = __enzyme_augmentfwd(shifted_cube, 1.0);
  slope = 0;
  CHECK_EQ(r.value, 8), CHECK_EQ(__enzyme_fwdsplit(shifted_cube, 1.0, 1.0, r.tape), 120);
  CHECK_EQ(__enzyme_autodiff(half_inactive, 3.0), 3);
}

static double square(double x) { return x * x; }
static double frozen(double x) { return square(x) * __enzyme_call_inactive(square, x); }

static double power(double x) {
  double result = 1;
  for (int i = 0; i < __enzyme_iter(2, 1); i++)
    result *= x;
  return result;
}

static void copy_record(char *to, char *from) {
  __enzyme_integer(from, 8);
  __enzyme_pointer(from + 8);
  __enzyme_double(from + 16, 8);
  memcpy(to, from, 24);
}

static void copy_some(void *to, void *from, size_t bytes) {
  __enzyme_double(from, bytes);
  memcpy(to, from, bytes);
}

// The caller's types are out of sight from here.
void pull_back(void *to, void *dto, void *from, void *dfrom, size_t bytes) {
  if (bytes)
    __enzyme_autodiff(copy_some, to, dto, from, dfrom, bytes);
  else
    __enzyme_autodiff(copy_record, to, dto, from, dfrom);
}

static void check_hints(void) {
  CHECK_EQ(frozen(2), 16), CHECK_EQ(__enzyme_autodiff(frozen, 2.0), 16);
  CHECK_EQ(power(2), 4), CHECK_EQ(__enzyme_autodiff(power, 2.0), 12);
  double a[3] = {1, 2, 3}, da[3] = {1, 1, 1}, b[3], db[3] = {10, 20, 30};
  pull_back(b, db, a, da, sizeof a);
  CHECK_EQ(da[0], 11), CHECK_EQ(da[2], 31), CHECK_EQ(db[1], 0);
  struct {
    long count;
    double *data, scale;
  } from = {3, a, 2}, dfrom = {0, da, 1}, to, dto = {0, 0, 5};
  pull_back(&to, &dto, &from, &dfrom, 0);
  CHECK_EQ(dto.count, 3), CHECK_EQ(dto.data == da, 1), CHECK_EQ(dfrom.scale, 6);
}

int main(void) {
  check_rules();
  check_hints();
  return check_done();
}
