// Requests that Enzyme answers wrongly, rejects or crashes on, and that have a right answer.
#include "check.h"

#include <stdlib.h>

extern "C" int enzyme_byref, enzyme_strong_zero;
extern "C" double __enzyme_autodiff_promoting(void *, ...);

struct Pair {
  double a, b;
};
struct Triple {
  double a, b, c;
};
struct Floats {
  float a, b, c;
};

static double skew(Pair p, double k) { return k * p.a * p.b * p.b; }
static double volume(Triple t) { return t.a * t.b * t.c; }
static float mix(float a, float b, float c) { return a * b * c; }
static double narrow(float x, char c, long n) { return x * x * c * n; }
static double product(double x, double y) { return x * y; }
static void store(double x, double *out) { *out = x * x; }

static void checkArguments() {
  Pair p = {2, 3}, direction = {1, 10}, gradient = {0, 100};
  CHECK_EQ(__enzyme_fwddiff<double>((void *)skew, enzyme_dup, p, direction, enzyme_const, 1.0),
           129);
  CHECK_EQ(__enzyme_autodiff<double>((void *)skew, enzyme_const, p, 5.0), 18);
  __enzyme_autodiff((void *)skew, enzyme_dup, p, &gradient, enzyme_const, 1.0);
  CHECK_EQ(gradient.a, 9), CHECK_EQ(gradient.b, 112);
  // Enzyme's own reading, in which a marker reaches one register, still works.
  CHECK_EQ(__enzyme_autodiff<Pair>((void *)skew, enzyme_const, p, 5.0).a, 60);

  Triple t = __enzyme_autodiff<Triple>((void *)volume, enzyme_out, Triple{2, 3, 4});
  CHECK_EQ(t.a, 12), CHECK_EQ(t.c, 6);
  Floats f = __enzyme_autodiff<Floats>((void *)mix, 2.0F, 3.0F, 4.0F);
  CHECK_EQ(f.a, 12), CHECK_EQ(f.b, 8), CHECK_EQ(f.c, 6);
  float slope = __enzyme_autodiff<float>((void *)narrow, 3.0, 2, 5);
  CHECK_EQ(slope, 60);
  CHECK_EQ(__enzyme_autodiff_promoting((void *)product, 2.0F, enzyme_const, 3.0F), 3);
  CHECK_EQ(__enzyme_autodiff<double>((void *)(double (*)(double))sin, 1.0), cos(1));

  double x = 2, dx = 1, out = 0, dout = 1;
  CHECK_EQ(__enzyme_autodiff<double>((void *)product, enzyme_byref, 8, &x, enzyme_const, 3.0), 3);
  CHECK_EQ(
      __enzyme_fwddiff<double>((void *)product, enzyme_byref, 8, enzyme_dup, &x, &dx, 3.0, 1.0), 5);
  CHECK_EQ(__enzyme_autodiff<double>((void *)store, enzyme_primal_return, 3.0, &out, &dout), 6);
}

static double *handed;
static int released;
static double handOver(double x) {
  handed = (double *)malloc(sizeof(double));
  *handed = 7;
  return x * x;
}
struct Counted {
  int id;
  static void operator delete(void *block) { released++, ::operator delete(block); }
};
static double consume(double x, Counted *owned) {
  double result = x * owned->id;
  delete owned;
  return result;
}
static double readBack(double x, double *scratch) {
  scratch[0] = x * x;
  scratch[1] = scratch[0] * x;
  return scratch[0] * scratch[1];
}
static double throwing(double x) {
  if (x > 0)
    throw 5;
  return x;
}

static double relay;
__attribute__((noinline)) static void put(double x) { relay += x * x; }
__attribute__((noinline)) static double get() { return 3 * relay; }
static double throughGlobal(double x) { return put(x), get(); }

static double table[1] = {5};
static double choose(double *x, int own) {
  const double *p = own ? x : table;
  return *p * *x;
}
static double cube(double x) { return x * x * x; }
static double apply(double (*law)(double), double x) { return law(x); }

static void checkMemory() {
  CHECK_EQ(__enzyme_autodiff<double>((void *)handOver, 3.0), 6);
  CHECK_EQ(*handed, 7);
  free(handed);
  CHECK_EQ(__enzyme_autodiff<double>((void *)consume, 3.0, enzyme_const, new Counted{4}), 4);
  CHECK_EQ(released, 1);
  double scratch[2] = {}, dscratch[2] = {};
  CHECK_EQ(__enzyme_autodiff<double>((void *)readBack, 2.0, enzyme_dupnoneed, scratch, dscratch),
           80);
  int caught = 0;
  try {
    __enzyme_autodiff<double>((void *)throwing, 1.0);
  } catch (int thrown) {
    caught = thrown;
  }
  CHECK_EQ(caught, 5);

  for (int run = 0; run < 2; run++) {
    CHECK_EQ(__enzyme_autodiff<double>((void *)throughGlobal, 2.0), 12);
    CHECK_EQ(__enzyme_fwddiff<double>((void *)throughGlobal, 2.0, 1.0), 12);
  }
  double x = 2, dx = 0;
  __enzyme_autodiff((void *)choose, &x, &dx, 0);
  CHECK_EQ(dx, 5), CHECK_EQ(table[0], 5);
  dx = 1;
  CHECK_EQ(__enzyme_fwddiff<double>((void *)choose, &x, &dx, 0), 5);
  CHECK_EQ(__enzyme_autodiff<double>((void *)apply, enzyme_const, cube, 2.0), 12);
}

struct Quad {
  float lanes[4];
};
static float squareFloat(float x) { return x * x; }

static void checkLanes() {
  Pair twice = __enzyme_autodiff<Pair>((void *)cube, enzyme_width, 2, 2.0);
  CHECK_EQ(twice.a, 12), CHECK_EQ(twice.b, 12);
  Quad q =
      __enzyme_fwddiff<Quad>((void *)squareFloat, enzyme_width, 4, 3.0F, 1.0F, 2.0F, 3.0F, 4.0F);
  for (int lane = 0; lane < 4; lane++)
    CHECK_EQ(q.lanes[lane], 6 * (lane + 1));
}

static double scaled(double x, double y, double k) { return x * k + y; }

static void checkStrongZero() {
  CHECK_EQ(__enzyme_fwddiff<double>((void *)scaled, enzyme_strong_zero, 1.0, 0.0, 1.0, 2.0,
                                    enzyme_const, (double)INFINITY),
           2);
  double out = 0, seed = 0;
  CHECK_EQ(
      __enzyme_autodiff<double>((void *)store, enzyme_strong_zero, (double)INFINITY, &out, &seed),
      0);
}

int main() {
  checkArguments();
  checkMemory();
  checkLanes();
  checkStrongZero();
  return check_done();
}
