// Only a pointer that may be either active or constant is compared with its shadow. The derivatives
// are examined as they are emitted, before the optimiser could drop a test.
//
// RUN: %clang -O1 -Xclang -disable-llvm-passes -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes=kinase -S %t.ll -o %t.out.ll
// RUN: llvm-extract -rfunc='^sure\.' -S %t.out.ll -o - | \
// RUN:   FileCheck %s --check-prefix=SURE --implicit-check-not='icmp {{eq|ne}} ptr %{{[^,]+}}, %'
// RUN: llvm-extract -rfunc='^mixed\.' -S %t.out.ll -o - | FileCheck %s --check-prefix=MIXED
#include <kinase/kinase.h>
#include <stdlib.h>

// SURE: define {{.*}}@sure.{{.*}}gradient
// SURE: define {{.*}}@sure.{{.*}}tangent
double sure(double x, const double *table, const long *order, long n) {
  double *powers = malloc(n * sizeof *powers), sum = 0;
  for (long i = 0; i < n; i++)
    powers[i] = i ? powers[i - 1] * x : x;
  for (long i = 0; i < n; i++)
    sum += powers[order[i]] * table[i];
  free(powers);
  return sum;
}

// MIXED: icmp {{eq|ne}} ptr %{{[^,]+}}, %
double mixed(double x, const double *table, int which, long n) {
  double local[2] = {x, x * x};
  return (which ? local : table)[n];
}

double derivatives(double x, const double *table, const long *order, int which, long n) {
  return __enzyme_autodiff(sure, x, enzyme_const, table, enzyme_const, order, n) +
         __enzyme_fwddiff(sure, x, 1.0, enzyme_const, table, enzyme_const, order, n) +
         __enzyme_autodiff(mixed, x, enzyme_const, table, which, n);
}
