// The common version of each inner loop has unit strides, and so vectorises with plain wide loads.
//
// RUN: %clang -O1 -Xclang -disable-llvm-passes -S -emit-llvm %s -o - | \
// RUN:   %opt -passes='sroa,simplifycfg,loop(loop-rotate),kinase-canonicalize-loops' -S -o %t.ll
// RUN: FileCheck %s --check-prefix=TYPES < %t.ll
// RUN: %opt -passes=loop-vectorize -force-vector-width=4 -force-vector-interleave=1 -S %t.ll | \
// RUN:   FileCheck %s

typedef struct {
  float *data;
  long extent;
} Row;

// The types in addresses survive.
// TYPES: getelementptr {{.*}}%struct.Row

// CHECK-LABEL: @pinned(
// CHECK: vector.body
// CHECK: load <4 x float>
// CHECK: load <4 x float>
// CHECK: store <4 x float>
void pinned(float *restrict y, const Row *x, const Row *b, long n) {
  for (long i = 0; i < n; i++)
    y[i] = x->data[x->extent == 1 ? 0 : i] * b->data[b->extent == 1 ? 0 : i];
}

// CHECK-LABEL: @divided(
// CHECK: vector.body
// CHECK: load <4 x float>
// CHECK: store <4 x float>
void divided(float *restrict y, const float *b, const float *c, long total, long n) {
  for (long t = 0; t < total; t++)
    y[t] = b[t % n] + c[t / n];
}

// An index that is pinned only when the loop runs once needs no second version.
// TYPES-LABEL: @own_extent(
// TYPES-NOT: select
// TYPES: store float
// TYPES-NOT: store float
void own_extent(float *restrict y, const float *x, long n) {
  for (long i = 0; i != n; i++)
    y[i] = x[n == 1 ? 0 : i];
}
