// A derivative that is stored through a mixed pointer and read back would be lost if the memory
// turned out to be constant, and can't borrow a shadow. The program stops then, and only then.
//
// DEFINE: %{check} = %t reverse | FileCheck %s --check-prefix=ACTIVE && \
// DEFINE:   %t forward | FileCheck %s --check-prefix=ACTIVE && \
// DEFINE:   not --crash %t reverse constant 2>&1 | FileCheck %s && \
// DEFINE:   not --crash %t forward constant 2>&1 | FileCheck %s
// RUN: %clang -O0 -g %s -o %t && %{check}
// RUN: %clang -O2 -g %s -o %t && %{check}
#include <kinase/kinase.h>
#include <stdio.h>

// ACTIVE: slope 108
// CHECK-NOT: slope
// CHECK: kinase: active data is stored in constant memory and read back
// CHECK-NEXT: in 'put' at {{.*}}memory.c:[[@LINE+3]]
// CHECK-NEXT: called from 'quartic' at {{.*}}memory.c:[[@LINE+8]]
// CHECK-NEXT: cure: pass a shadow for that memory with enzyme_dup
static void put(double *place, double value) { *place = value; }

static double quartic(double x, double *outside, int use_outside, int n) {
  double inside[n];
  double *scratch = use_outside ? outside : inside;
  for (int i = sscanf("1", "%lf", outside) - 1; i < n; i++)
    put(&scratch[i], x * x);
  return scratch[0] * scratch[n - 1];
}

int main(int argc, char **argv) {
  double outside[4];
  double slope = argv[1][0] == 'r'
                     ? __enzyme_autodiff(quartic, 3.0, enzyme_const, outside, argc > 2, 4)
                     : __enzyme_fwddiff(quartic, 3.0, 1.0, enzyme_const, outside, argc > 2, 4);
  printf("slope %g\n", slope);
}
