// The attributes in each spelling, with the front-end plugin loaded in each way.
// RUN: rm -rf %t && split-file %s %t
// DEFINE: %{build} = clang++ -std=c++17 -Wall -Werror -I%root/test/programs %t/main.cpp %t/other.cpp -o %t/a
// RUN: %{build} -fplugin=%front-end && %t/a
// RUN: %{build} -O2 -Xclang -load -Xclang %front-end && %t/a
// RUN: %{build} -O1 -g -fplugin=%front-end -fpass-plugin=%plugin && %t/a
// RUN: clang -std=c23 -Wall -Werror -I%root/test/programs %t/plain.c -fplugin=%front-end -lm -o %t/c
// RUN: %t/c
// RUN: not clang -fplugin=%front-end -c %t/misuse.c -o %t/m.o 2>&1 | FileCheck %t/misuse.c

//--- other.cpp
double outside(double x) { return 2 * x; }
double outside_like(double x) { return x + 100; }
namespace far {
double cache;
}

//--- main.cpp
#include "check.h"

static_assert(ENZYME_VERSION_MAJOR + ENZYME_VERSION_MINOR + ENZYME_VERSION_PATCH > 0);
static_assert(KINASE_VERSION_MINOR == ENZYME_VERSION_MINOR);

__attribute__((enzyme_inactive)) static double gnu(double x) { return x; }
[[enzyme_inactive]] inline double bare(double x) { return x; }
template <class T> [[enzyme::inactive]] T scoped(T x) { return x; }
[[enzyme::inactive]] double outside(double);
[[enzyme::inactive]] double early(double);
double early(double x) { return x; }

[[enzyme::inactive]] double global;
namespace far {
[[enzyme::inactive]] extern double cache;
}
template <class T> struct Holder {
  [[enzyme::inactive]] static inline T member;
  [[enzyme::inactive]] T method(T x) const { return x; }
};

__attribute__((enzyme_function_like("log1p"))) double own_log(double x) { return 7 * x; }
__attribute__((enzyme_function_like("sin"))) double outside_like(double);
[[enzyme::nofree, enzyme::shouldrecompute]] double hinted(double x) { return x * x; }

double registered(double x) { return x; }
namespace rules {
static void *__enzyme_inactivefn = (void *)registered;
}

template <double (*F)(double)> double times(double x) { return x * F(x); }
template <double *Place> double through(double x) {
  *Place = x;
  return x * *Place;
}
double with_method(double x) { return x * Holder<double>().method(x); }

#define SLOPE(...) __enzyme_autodiff<double>((void *)__VA_ARGS__, 3.0)

int main() {
  CHECK_EQ(SLOPE(times<gnu>), 3);
  CHECK_EQ(SLOPE(times<bare>), 3);
  CHECK_EQ(SLOPE(times<scoped<double>>), 3);
  CHECK_EQ(SLOPE(times<outside>), 6);
  CHECK_EQ(SLOPE(times<early>), 3);
  CHECK_EQ(SLOPE(times<registered>), 3);
  CHECK_EQ(SLOPE(with_method), 3);
  CHECK_EQ(SLOPE(through<&global>), 3);
  CHECK_EQ(SLOPE(through<&far::cache>), 3);
  CHECK_EQ(SLOPE(through<&Holder<double>::member>), 3);
  CHECK_EQ(SLOPE(times<own_log>), 21 + 3.0 / 4);
  CHECK_EQ(SLOPE(times<outside_like>), 103 + 3 * cos(3.0));
  CHECK_EQ(SLOPE(times<hinted>), 27);
  return check_done();
}

//--- plain.c
#include "check.h"

[[enzyme::inactive]] double held(double x) { return x; }
[[enzyme::inactive]] double tentative;

double f(double x) {
  __attribute__((enzyme_inactive)) static double last;
  last = tentative = x;
  return x * held(x) * last * tentative;
}

int main(void) {
  CHECK_EQ(__enzyme_autodiff(f, 2.0), 8);
  return check_done();
}

//--- misuse.c
// CHECK: misuse.c:[[@LINE+1]]:{{.*}} 'enzyme_inactive' applies only to functions and to global or
void f(void) { __attribute__((enzyme_inactive)) double local; }
// CHECK: misuse.c:[[@LINE+1]]:{{.*}} 'enzyme_nofree' applies only to functions
__attribute__((enzyme_nofree)) double global;
// CHECK: misuse.c:[[@LINE+1]]:{{.*}} 'enzyme_function_like' takes the name of a function
__attribute__((enzyme_function_like(3))) double g(double);
