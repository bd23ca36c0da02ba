// Through `...` only the front end sees whether an integer has a sign.
//
// DEFINE: %{flags} = -I%root/test/programs %s -o %t
// RUN: %build/bin/kinase-cc -O2 -DCONSTANT %{flags} && %t top
// RUN: %build/bin/kinase-c++ -x c++ -DCONSTANT %{flags} && %t top
// RUN: clang -fpass-plugin=%plugin %{flags} && %t
// RUN: not --crash %t top 2>&1 | FileCheck %s
// RUN: not clang -fpass-plugin=%plugin -DCONSTANT %{flags} 2>&1 | FileCheck %s
//
// CHECK: kinase: parameter 1 of 'scale' is wider than the integer that is given
// CHECK: cure: cast the argument
#define OWN_DECLARATIONS
#include "check.h"

extern int enzyme_const;
double __enzyme_autodiff(void *, ...);

static double scale(long k, double x) { return k * x; }

int main(int argc, char **argv) {
  unsigned count = argc > 1 ? 3000000000 : 3;
  int offset = argc > 1 ? -5 : 5;
  CHECK_EQ(__enzyme_autodiff((void *)scale, enzyme_const, count, 1.5), count);
  CHECK_EQ(__enzyme_autodiff((void *)scale, offset, 1.5), offset);
#ifdef CONSTANT
  CHECK_EQ(__enzyme_autodiff((void *)scale, -1, 1.5), -1);
#endif
  return check_done();
}
