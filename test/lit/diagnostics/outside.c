// Each way by which code without a body can get at active data is refused, with cures that fit.
//
// RUN: not %clang -O0 -g -fno-caret-diagnostics -c %s -o %t.o 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=error:
// RUN: not %clang -O2 -g -fno-caret-diagnostics -c %s -o %t.o 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=error:
#include <kinase/kinase.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SLOPE_OF(f)                                                                                \
  double f##_slope(double x) { return __enzyme_autodiff(f, x); }

double run(void), bend(double), *slot(void);
uint64_t to_bits(double);
void report(double), watch(double *);

// CHECK: outside.c:[[@LINE+2]]:{{.*}} error: {{.*}}active data passes through 'bend'
// CHECK: cure: {{.*}}Kinase::LTO{{$}}
static double computed(double x) { return bend(x); }
SLOPE_OF(computed)

double scale = 2;
static double reported(double x) {
  // CHECK: outside.c:[[@LINE+2]]:{{.*}} error: {{.*}}active data passes through 'report'
  // CHECK: cure: {{.*}}as for a logger, mark it with __enzyme_inactivefn
  report(x);
  return scale * x;
}
SLOPE_OF(reported)

static double gotten;
double getter(void) { return gotten; }
// CHECK: outside.c:[[@LINE+1]]:{{.*}} error: {{.*}}active data may pass through 'run'
static double by_getter(double x) { return gotten = x, run(); }
SLOPE_OF(by_getter)

static double watched;
__attribute__((constructor)) static void start(void) { watch(&watched); }
// CHECK: outside.c:[[@LINE+1]]:{{.*}} error: {{.*}}active data may pass through 'run'
static double by_address(double x) { return watched = x, run(); }
SLOPE_OF(by_address)

static double listed;
double *list[] = {&listed};
// CHECK: outside.c:[[@LINE+1]]:{{.*}} error: {{.*}}active data may pass through 'run'
static double by_table(double x) { return listed = x, run(); }
SLOPE_OF(by_table)

static double by_two_names(double x) {
  double *first = slot(), *second = slot();
  // CHECK: outside.c:[[@LINE+1]]:{{.*}} error: {{.*}}memory that a function without a body handed out
  *first = x;
  return *second;
}
SLOPE_OF(by_two_names)

static double by_bits(double x) {
  // CHECK: outside.c:[[@LINE+1]]:{{.*}} error: {{.*}}active data passes through 'to_bits'
  uint64_t bits = to_bits(x);
  memcpy(&x, &bits, sizeof x);
  return x;
}
SLOPE_OF(by_bits)

static double by_count(double x) { return x * (double)to_bits(x); }
SLOPE_OF(by_count)

static double by_environment(double x) {
  char text[40];
  // CHECK: outside.c:[[@LINE+1]]:{{.*}} error: {{.*}}'snprintf' as text or bytes
  snprintf(text, sizeof text, "%a", x);
  setenv("RATE", text, 1);
  return atof(getenv("RATE"));
}
SLOPE_OF(by_environment)

static double by_mapping(double x) {
  FILE *file = tmpfile();
  // CHECK: outside.c:[[@LINE+1]]:{{.*}} error: {{.*}}'fwrite' as text or bytes
  fwrite(&x, sizeof x, 1, file);
  fflush(file);
  return *(double *)mmap(NULL, sizeof x, PROT_READ, MAP_SHARED, fileno(file), 0);
}
SLOPE_OF(by_mapping)

static double by_conversion(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof x);
  // CHECK: outside.c:[[@LINE+1]]:{{.*}} error: {{.*}}integer arithmetic on the bits of an active float
  return (double)bits * 0x1p-52 - 1023;
}
SLOPE_OF(by_conversion)
