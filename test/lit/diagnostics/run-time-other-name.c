// Memory that has a second name which the request does not show stops the program.
//
// RUN: %clang -O0 -g %s -o %t && %t
// RUN: not --crash %t 1 2>&1 | FileCheck %s -DNAME=rates
// RUN: not --crash %t 2 2>&1 | FileCheck %s -DNAME=rates
// RUN: not --crash %t 3 2>&1 | FileCheck %s -DNAME=table
// RUN: %clang -O2 -g %s -o %t && %t
// RUN: not --crash %t 2 2>&1 | FileCheck %s -DNAME=rates
//
// CHECK: kinase: an active pointer leads to memory that the function also reaches through '[[NAME]]'
// CHECK-NEXT: in '{{.*}}' at {{.*}}other-name.c:{{[0-9]+}}
// CHECK: cure: write that global itself in the request
#include <kinase/kinase.h>
#include <stdlib.h>

typedef struct {
  double *values;
} View;

double rates[2] = {2, 3}, *table;

static double direct(const double *p) { return p[0] * rates[1] * table[0]; }
static double nested(const View *v) { return v->values[0] * rates[0]; }

int main(int argc, char **argv) {
  int choice = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
  double own[2] = {4, 5}, block[2] = {6, 7}, gradient[2] = {0};
  table = block;
  __enzyme_autodiff(direct, choice == 1 ? rates : choice == 3 ? block : own, gradient);
  View view = {choice == 2 ? rates : own}, shadow = {gradient};
  __enzyme_autodiff(nested, &view, &shadow);
  table = NULL;
  return gradient[0] != 3 * 6 + 2;
}
