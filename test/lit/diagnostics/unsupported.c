// Requests that have no right answer are refused by the compiler, not left for the linker.
//
// RUN: not %clang -O1 -g -fno-caret-diagnostics -c %s -o %t.o 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=error:
#include <kinase/kinase.h>

extern int enzyme_dupe;
void *__enzyme_augmentfwd(void *, ...);
double __enzyme_reverse(void *, ...);
void __enzyme_fwdsplit(void *, ...);

struct Pair {
  double a, b;
};

static double square(double x) { return x * x; }
static double product(struct Pair p) { return p.a * p.b; }
static void alias(double **to, double *from) { *to = from; }

// CHECK: unsupported.c:[[@LINE+1]]:{{.*}} error: {{.*}}is given a stride, but is not a pointer
double strided(double x) { return __enzyme_fwddiff(square, enzyme_dupv, 8, x, 1.0); }

// CHECK: unsupported.c:[[@LINE+1]]:{{.*}} error: {{.*}}'enzyme_dupe' {{.*}} is unknown
double misspelt(double x) { return __enzyme_fwddiff(square, enzyme_dupe, x, 1.0); }

// CHECK: unsupported.c:[[@LINE+1]]:{{.*}} error: {{.*}}not known at compile time
double unknown(void *f, double x) { return __enzyme_autodiff(f, x); }

// CHECK: unsupported.c:[[@LINE+1]]:{{.*}} error: {{.*}}forward mode returns no gradient
double returned(double x) { return __enzyme_fwddiff(square, enzyme_out, x); }

// CHECK: unsupported.c:[[@LINE+1]]:{{.*}} error: {{.*}}by value, so its gradient would be lost
void copied(struct Pair p, struct Pair dp) { __enzyme_autodiff(product, enzyme_dup, p, dp); }

// CHECK: unsupported.c:[[@LINE+1]]:{{.*}} error: {{.*}}has no tape that enzyme_nofree could apply to
double whole(double x) { return __enzyme_autodiff(square, enzyme_nofree, x); }

// CHECK: unsupported.c:[[@LINE+1]]:{{.*}} error: {{.*}}does not end with a tape
double untaped(double x) { return __enzyme_reverse(square, x, 1.0); }

// CHECK: unsupported.c:[[@LINE+2]]:{{.*}} error: {{.*}}is less than that of a pointer
void tiny(double x, char *t) {
  __enzyme_augmentfwd(square, enzyme_allocated, 4, enzyme_tape, t, x);
}

// CHECK: error: {{.*}}'alias' stores a pointer {{.*}} which __enzyme_fwdsplit can't record
// CHECK: requested in 'pointers' at {{.*}}unsupported.c:[[@LINE+2]]
void pointers(double **to, double **dto, double *from, double *dfrom) {
  void *tape = __enzyme_augmentfwd(alias, to, dto, from, dfrom);
  __enzyme_fwdsplit(alias, to, dto, from, dfrom, tape);
}

static double slope(double x, void *tape) {
  // CHECK: unsupported.c:[[@LINE+1]]:{{.*}} error: {{.*}}can't be differentiated again
  return __enzyme_reverse(square, x, 1.0, tape);
}
double curvature(double x, void *t) { return __enzyme_fwddiff(slope, x, 1.0, enzyme_const, t); }
