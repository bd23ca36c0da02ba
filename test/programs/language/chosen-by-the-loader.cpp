// Functions whose bodies the loader chooses. A resolver that was asked again would answer otherwise.
#include "check.h"
#include <kinase/kinase.hpp>

bool started;
static double square(double x) { return x * x; }
static double linear(double x) { return 5 * x; }
extern "C" void *resolve() { return started ? (void *)linear : (void *)square; }
double resolved(double) __attribute__((ifunc("resolve")));

__attribute__((target("default"))) double power(double x) { return x * x * x; }
__attribute__((target("avx2"))) double power(double x) { return x * x * x * x; }

struct Row {
  double v[5];
};

__attribute__((target_clones("avx2", "default"))) Row cloned(Row row) {
  row.v[0] *= row.v[1];
  return row;
}

static double all(double x) { return resolved(x) + power(x) + cloned({{x, x}}).v[0]; }

int main() {
  started = true;
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff<double>((void *)all, x), all(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)resolved, x, 1.0), resolved(x), x);
  CHECK_FD(kinase::gradient(resolved, x), resolved(x), x);
  return check_done();
}
