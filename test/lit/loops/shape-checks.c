// RUN: %clang -O1 -Xclang -disable-llvm-passes -S -emit-llvm %s -o - | \
// RUN:   %opt -passes='sroa,simplifycfg,kinase-canonicalize-loops' -S | FileCheck %s

_Noreturn void out_of_bounds(void);

// Once the odometer is a nest, its indices are known to be in range.
// CHECK-LABEL: @redundant(
// CHECK-NOT: call void @out_of_bounds
// CHECK: ret float
float redundant(const float *x, long n, long m) {
  float sum = 0;
  if (n < 1 || m < 1)
    return sum;
  for (long i = 1, j = 1;;) {
    if ((unsigned long)i - 1 >= n || (unsigned long)j - 1 >= m)
      out_of_bounds();
    sum += x[(j - 1) * n + i - 1];
    if (i != n)
      i++;
    else if (j != m)
      i = 1, j++;
    else
      return sum;
  }
}

// CHECK-LABEL: @downwards(
// CHECK-NOT: call void @out_of_bounds
// CHECK: ret float
float downwards(const float *x, long n) {
  float sum = 0;
  for (long i = n - 1; i >= 0; i--) {
    if ((unsigned long)i >= n)
      out_of_bounds();
    sum += x[i];
  }
  return sum;
}

// CHECK-LABEL: @needed(
// CHECK: call void @out_of_bounds
float needed(const float *x, long n, long size) {
  float sum = 0;
  for (long i = 0; i < n; i++) {
    if ((unsigned long)i >= size)
      out_of_bounds();
    sum += x[i];
  }
  return sum;
}
