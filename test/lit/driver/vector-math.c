// Optimised code calls glibc's math functions for vectors.
//
// REQUIRES: llvm-22
// RUN: clang -O2 -fno-math-errno -fveclib=libmvec -S -emit-llvm -I%root/test/programs %s -o %t.ll
// RUN: grep -q _ZGV %t.ll
// RUN: %opt -passes=kinase %t.ll -o %t.bc
// RUN: clang %t.bc -lmvec -lm -o %t && %t
#include "check.h"

enum { Size = 64 };

__attribute__((noinline)) void waves(const double *restrict x, double *restrict y) {
  for (int i = 0; i < Size; i++)
    y[i] = sin(x[i]) * pow(x[i], x[i]);
}

int main(void) {
  double x[Size], dx[Size], y[Size], dy[Size];
  for (int i = 0; i < Size; i++)
    x[i] = 0.1 + i / 32.0, dx[i] = 0, dy[i] = 1;
  __enzyme_autodiff((void *)waves, x, dx, y, dy);
  for (int i = 0; i < Size; i++)
    CHECK_EQ(dx[i], pow(x[i], x[i]) * (cos(x[i]) + sin(x[i]) * (log(x[i]) + 1)));
  return check_done();
}
