// -Rpass=kinase says what is saved, where, how many bytes and why, and which pointers are mixed.
//
// RUN: %clang -O2 -Rpass=kinase -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: %clang -O0 -Rpass=kinase -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: %clang -O2 -c %s -o %t.o 2>&1 | count 0
#include <kinase/kinase.h>
#include <stdlib.h>

// The calls to rand keep these loops from being run again in place of a tape.
static double noisy(double x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    // CHECK-DAG: remarks.c:[[@LINE+1]]:{{.*}} saved on the tape: {{.*}}, {{4|8}} bytes per iteration of the loop at line [[@LINE-1]], because it comes from a call
    sum += x * drand48();
  return sum * sum;
}

static void square(float *v, int n) {
  for (int i = 0; i < n; i++) {
    // CHECK-DAG: remarks.c:[[@LINE+1]]:{{.*}} saved on the tape: a float, 4 bytes per iteration of the loop at line [[@LINE-1]], because the memory that it is read from may be overwritten
    float old = v[rand() % n];
    v[i] = old * old;
  }
}

static double choose(const double *x, const double *table, int which, int i) {
  const double *either = which ? x : table;
  double first = x[0] * table[0];
  // CHECK-DAG: remarks.c:[[@LINE+1]]:{{.*}} this pointer is mixed: {{.*}} tested at run time
  return first * either[i];
}
// CHECK-DAG: the gradient of 'choose' needs no tape

// RUN: %clang -O2 -Rpass=kinase -fno-caret-diagnostics -c %s -o %t.o 2>&1 | grep mixed | count 1

void gradients(double *x, double *dx, float *v, float *dv, const double *table, int n) {
  *dx = __enzyme_autodiff(noisy, *x, n);
  __enzyme_autodiff(square, v, dv, n);
  __enzyme_autodiff(choose, x, dx, enzyme_const, table, n > 1, n);
}
