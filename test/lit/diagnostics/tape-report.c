// The report lists what the tapes held at their largest, by source line.
//
// RUN: %clang -O2 -g -mllvm -kinase-tape-report=2 %s -o %t -lm
// RUN: %t 2>&1 | FileCheck %s
// RUN: %clang -O2 %s -o %t.plain -lm
// RUN: %t.plain 2>&1 | count 1
#include <kinase/kinase.h>
#include <stdio.h>
#include <stdlib.h>

// CHECK: kinase: at their largest, the tapes held 3.{{[0-9]}} MiB
static double f(double x, int n) {
  // CHECK-NEXT: 2.0 MiB {{6[0-9]}}% {{.*}}tape-report.c:[[@LINE+2]] in 'f': each iteration saves a double, because it is carried
  // CHECK-NEXT: avoid: compute it from the counter
  for (int i = 0; i < 4 * n; i++)
    x = 1 - 0.5 * x * x;
  // CHECK-NEXT: 1.0 MiB {{3[0-9]}}% {{.*}}tape-report.c:[[@LINE+2]] in 'f': each block that is allocated here
  // CHECK-NEXT: avoid: allocate it once
  double *table = malloc(n * sizeof *table);
  for (int i = 0; i < n; i++)
    table[i] = i * x;
  x = table[n / 2] + table[3];
  free(table);
  return x;
}
// CHECK-NEXT: in smaller parts

int main(int count, char **words) {
  // The largest request counts, and not the last one or their sum.
  double sum = 0;
  for (int n = count << 16; n > 1000; n /= 2)
    sum += __enzyme_autodiff((void *)f, 0.5, n);
  printf("%g\n", sum);
  fflush(stdout);
}
