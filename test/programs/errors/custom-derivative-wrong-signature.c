// A forward rule that lacks the tangent parameter is an error, at the rule, its registration or its use.
// FLAGS: -g
// ERROR: snap
#include "check.h"

__attribute__((noinline)) double snap(double x) { return floor(x + 0.5); }
double snap_rule(double x) { return 1; }                                    // HERE
void *__enzyme_register_derivative_s[] = {(void *)snap, (void *)snap_rule}; // HERE

double response(double x) {
  return snap(x) * x; // HERE
}

int main(void) { return __enzyme_fwddiff((void *)response, 2.0, 1.0) > 0; }
