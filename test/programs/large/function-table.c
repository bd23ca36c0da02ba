// Functions that call each other through a table, which also holds one of the library.
// SLOW: its second derivative takes long to optimise
#include "shapes.h"

typedef struct {
  double value, weight, unused[4];
} Packet;

extern double (*const table[])(Packet, int);

#define DEFINE(k)                                                                                  \
  static double step##k(Packet p, int depth) {                                                     \
    p.value = sin(p.value * p.weight + k);                                                         \
    return depth == 0 ? p.value : table[(k * 7 + depth) % 20](p, depth - 1) * p.value;             \
  }
#define NAME(k) step##k,
TEN(DEFINE, 1) TEN(DEFINE, 2) double (*const table[])(Packet, int) = {TEN(NAME, 1) TEN(NAME, 2)};

#define SCALE(k)                                                                                   \
  static double scale##k(double a) { return a * a * k; }
#define SCALE_NAME(k) scale##k,
TEN(SCALE, 1)
double (*unary[])(double) = {TEN(SCALE_NAME, 1) cos};

static double f(double *x, int n) {
  Packet p = {x[0], x[n % 9]}, constant = {0.5, 2};
  return table[n % 20](p, n % 4) * table[n % 7](constant, 1) + unary[n % 11](x[2]);
}

static double slope(double *x, int n) {
  double gradient[9] = {0};
  __enzyme_autodiff((void *)f, enzyme_dup, x, gradient, enzyme_const, n);
  return gradient[0] + gradient[2];
}

int main(void) {
  for (int n = 0; n < 22; n++)
    CHECK_BOTH_MODES(f, n);

  double x[9] = {0.3, 0.7, -0.4, 0.9}, direction[9] = {1};
  CHECK_FD(__enzyme_fwddiff((void *)slope, enzyme_dup, x, direction, enzyme_const, 3), slope(x, 3),
           x[0]);
  return check_done();
}
