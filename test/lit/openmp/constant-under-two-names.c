// Threads can't borrow a shadow, so constant scratch that comes back by another name is refused.
//
// RUN: %clang -fopenmp -O1 -g %s -o %t && %t && not --crash %t same 2>&1 | FileCheck %s
#include <kinase/kinase.h>

static double scaled(double x, double *written, const double *read) {
#pragma omp parallel for
  for (int i = 0; i < 4; i++)
    // CHECK: kinase: threads store active data in constant memory, and it is read back through another
    // CHECK-NEXT: at {{.*}}names.c:[[@LINE+1]]
    written[i] = x * i;
  return x * read[2];
}

int main(int argc, char **argv) {
  (void)argv;
  double scratch[4], data[4] = {1, 2, 3, 4};
  return __enzyme_autodiff(scaled, 2.0, enzyme_const, scratch, enzyme_const,
                           argc > 1 ? scratch : data) != 3;
}
