// Each cause is reported once, however often it is reached, and hides no other.
//
// RUN: not %clang -O2 -g -fno-caret-diagnostics -c %s -o %t.o 2> %t.log
// RUN: FileCheck %s < %t.log
// RUN: grep error: %t.log | count 2
#include <kinase/kinase.h>

double first(double), second(double);

// CHECK-DAG: cause.c:[[@LINE+1]]:{{.*}} error: {{.*}} through 'first'
static double shared(double x) { return first(x); }

static double model(double x, double k) {
  double sum = shared(x) * k;
  for (int i = 0; i < 3; i++)
    sum += shared(x * i);
  // CHECK-DAG: cause.c:[[@LINE+1]]:{{.*}} error: {{.*}} through 'second'
  return second(sum);
}

double slopes(double x, double k) {
  return __enzyme_autodiff(model, x, enzyme_const, k) +
         __enzyme_autodiff(model, 2 * x, enzyme_const, k);
}
