// Registered forward rules take every parameter twice and return the value with its tangent.
#include "check.h"

struct Dual {
  double value, tangent;
};

__attribute__((noinline)) double snap_to(double x, double grid) {
  return grid * floor(x / grid + 0.5);
}
struct Dual snap_rule(double x, double dx, double grid, double dgrid) {
  return (struct Dual){snap_to(x, grid), dx + 100 * dgrid};
}
void *__enzyme_register_derivative_snap[] = {(void *)snap_to, (void *)snap_rule};

static int rule_calls;
__attribute__((noinline)) void power(const double *x, int n, double *y) { *y = pow(*x, n); }
void power_rule(const double *x, const double *dx, int n, int n_again, double *y, double *dy) {
  rule_calls++;
  power(x, n_again, y);
  *dy = n * *y / *x * *dx;
}
void *__enzyme_register_derivative_power[] = {(void *)power, (void *)power_rule};

static double both_active(double x, double grid) { return snap_to(x, grid); }
static double fixed_grid(double x) { return snap_to(x, 0.5) * x; } // the constant's tangent is 0
static double sixth(double x) {
  double y;
  power(&x, 3, &y);
  return y * y;
}

int main(void) {
  CHECK_EQ(__enzyme_fwddiff((void *)both_active, 1.4, 2.0, 0.5, 3.0), 302);
  CHECK_EQ(__enzyme_fwddiff((void *)fixed_grid, 1.4, 1.0), 1.4 + 1.5);
  CHECK_EQ(__enzyme_fwddiff((void *)sixth, 2.0, 1.0), 192);
  CHECK_EQ(rule_calls, 1);
  return check_done();
}
