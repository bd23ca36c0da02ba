// A forward rule may write the tangent of an output that the request marks constant.
#include "check.h"
double g(double x, double *log) {
  *log = 2 * x;
  return x * x;
}
typedef struct {
  double v, d;
} Pair;
Pair g_rule(double x, double dx, double *log, double *dlog) {
  *log = 2 * x;
  *dlog = 2 * dx;
  return (Pair){x * x, 2 * x * dx};
}
void *__enzyme_register_derivative_g[] = {g, g_rule};
double f(double x, double *log) { return g(x, log); }
int main(void) {
  double log = 0;
  CHECK_EQ(__enzyme_fwddiff(f, 3.0, 1.0, enzyme_const, &log), 6);
  CHECK_EQ(log, 6);
  return check_done();
}
