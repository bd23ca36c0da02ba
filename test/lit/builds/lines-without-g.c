// The front-end plugin gives errors their lines without -g, and adds nothing to the object.
// RUN: not clang -O2 -fplugin=%front-end -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: not %build/bin/kinase-cc -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: %build/bin/kinase-cc -O2 -DDEFINED -c %s -o %t.o
// RUN: llvm-readelf -S %t.o | FileCheck %s --check-prefix=OBJECT --implicit-check-not=.debug
// OBJECT: .text
#include <kinase/kinase.h>

double elsewhere(double);
#ifdef DEFINED
double elsewhere(double x) { return x * x; }
#endif

double f(double x) {
  // CHECK: lines-without-g.c:[[@LINE+1]]:14: error: kinase: active data passes through 'elsewhere'
  return 2 * elsewhere(x);
}

// CHECK: requested in 'slope' at {{.*}}lines-without-g.c:[[@LINE+3]]
// CHECK-NEXT: cure: {{.*}}-flto
// CHECK-NOT: error:
double slope(double x) { return __enzyme_autodiff(f, x); }
