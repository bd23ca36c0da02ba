// A function that is chosen at run time, and has no derivative, stops the program when it is
// chosen. A request that names it is still an error.
//
// RUN: %clang -O1 -g %s -lm -o %t && %t
// RUN: not --crash %t text 2>&1 | FileCheck %s --check-prefix=TEXT
// RUN: not --crash %t un known 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: not %clang -DNAMED -g -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=NAMED
#include <dlfcn.h>
#include <kinase/kinase.h>
#include <stdio.h>

static double square(double x) { return x * x; }

static double through_text(double x) {
  char text[32];
  snprintf(text, sizeof text, "%.17g", x);
  sscanf(text, "%lf", &x);
  return x;
}

int main(int argc, char **argv) {
  void *table[] = {square, through_text, dlsym(0, "atof")};
  // TEXT: kinase:
  // TEXT: 'through_text' at {{.*}}chosen-functions.c
  // TEXT: called from 'main' at {{.*}}chosen-functions.c:[[@LINE+3]]
  // UNKNOWN: kinase: the function that was chosen for this request is not one
  // UNKNOWN-NEXT: in 'main' at {{.*}}chosen-functions.c:[[@LINE+1]]
  double slope = __enzyme_autodiff(table[argc - 1], 3.0);
#ifdef NAMED
  // NAMED: requested in 'main' at {{.*}}chosen-functions.c:[[@LINE+1]]
  slope += __enzyme_autodiff(through_text, 3.0);
#endif
  return slope == 6 ? 0 : 1;
}
