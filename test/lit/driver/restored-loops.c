// Loops that were unrolled or vectorised before Kinase ran have the right gradients at all trip
// counts, and are single scalar loops again in the normal form.
//
// DEFINE: %{emit} = clang -I%root/test/programs -fno-discard-value-names -S -emit-llvm %s -o %t.ll
// DEFINE: %{run} = %opt -passes=kinase %t.ll -o %t.bc && clang %t.bc -lm -o %t && %t
// DEFINE: %{shape} = %opt -passes='print<kinase-normal-form>' -disable-output %t.ll 2>&1 | \
// DEFINE:   FileCheck %s --implicit-check-not=vector.body --implicit-check-not=.epil \
// DEFINE:     --implicit-check-not=.prol
//
// RUN: %{emit} -O2 && %{run}
// RUN: %{emit} -O3 -march=native -ffast-math && %{run}
// RUN: %{emit} -O2 -DREGULAR && FileCheck %s --check-prefix=INPUT < %t.ll && %{shape}
// RUN: %{emit} -O3 -DREGULAR -march=haswell && %{shape}
// RUN: %{emit} -O3 -DREGULAR -march=haswell -ffast-math && %{shape}
//
// INPUT-DAG: vector.body
// INPUT-DAG: .epil
// INPUT-DAG: .prol
// INPUT-DAG: vector.recur
//
// The phis in which GVN carries loads have no names.
// CHECK-LABEL: define {{.*}} @differences.normal
// CHECK-NOT: %{{[0-9]+}} = phi double
// CHECK-LABEL: define {{.*}} @ramp.normal
#include "check.h"

#include <string.h>

// Each may overwrite `x` and `y`, which may overlap.
#define KERNEL(name) static double name(double *x, double *y, int n)

KERNEL(sum) {
  double total = 0;
  for (int i = 0; i < n; i++)
    total += x[i] * y[i];
  return total;
}

KERNEL(largest) {
  double best = x[0];
  for (int i = 1; i < n; i++)
    best = x[i] > best ? x[i] : best;
  return best;
}

KERNEL(update) {
  for (int i = 0; i < n; i++)
    y[i] += 0.25 * x[i] * x[i];
  return 0;
}

KERNEL(pointers) {
  for (double *end = x + n; x != end; x++, y++)
    *y = 0.5 * *x * *y;
  return 0;
}

KERNEL(triangle) {
  double total = 0;
  for (long i = 0; i < n; i++)
    for (long j = i + 1; j < n; j++)
      total += x[i] * y[j];
  return total;
}

KERNEL(recurrence) {
  for (int i = 1; i < n; i++)
    x[i] = 0.5 * x[i - 1] * y[i];
  return 0;
}

KERNEL(differences) {
  double gaps[128];
  for (int i = 0; i < n; i++)
    gaps[i] = x[i + 1] * x[i];
  return sum(gaps, y, n);
}

KERNEL(neighbours) {
  double products[128];
  for (int i = 0; i < n; i++)
    products[i] = x[i] * x[i + 1] * x[i + 2];
  return sum(products, y, n);
}

KERNEL(ramp) {
  for (int i = 0; i < n; i++)
    y[i] = x[i] * x[i] * i / 128;
  return 0;
}

KERNEL(columns) {
  double total = 0;
  long stride = 1 + (n & 1);
  for (int i = 0; i < n; i++, x += stride)
    total += *x * y[i];
  return total;
}

#ifndef REGULAR
KERNEL(backwards) {
  for (int i = n - 1; i >= 0; i--)
    y[i] = x[i] * y[i];
  return 0;
}

KERNEL(pairs) {
  for (int i = 0; i < n; i++)
    y[i] = x[2 * i] * x[2 * i + 1];
  return 0;
}

KERNEL(conditional) {
  for (int i = 0; i < n; i++)
    if (x[i] > 0.1)
      y[i] *= x[i];
  return 0;
}

// These only look unrolled.
#define BY_HAND(name, third, rest)                                                                 \
  KERNEL(name) {                                                                                   \
    double total = 0;                                                                              \
    unsigned long i = 0, count = (unsigned)n;                                                      \
    if (!count)                                                                                    \
      return 0;                                                                                    \
    if (count >= 4)                                                                                \
      _Pragma("clang loop unroll(disable) vectorize(disable)") do {                                \
        total += x[i] * y[i];                                                                      \
        total += x[i + 1] * y[i + 1];                                                              \
        total += third;                                                                            \
        total += x[i + 3] * y[i + 3];                                                              \
      }                                                                                            \
    while ((i += 4) != (count & -4ul))                                                             \
      ;                                                                                            \
    _Pragma("clang loop unroll(disable)") for (unsigned long k = 0; k != (count & 3); k++, i++)    \
        total += rest;                                                                             \
    return total;                                                                                  \
  }
BY_HAND(same_copies, x[i + 2] * y[i + 2], x[i] * y[i])
BY_HAND(other_copy, x[i + 2] * y[i + 1], x[i] * y[i])
BY_HAND(other_remainder, x[i + 2] * y[i + 2], x[i] * x[i])
BY_HAND(counting_remainder, x[i + 2] * y[i + 2], x[i] * y[k])

KERNEL(other_tail) {
  int i = 0;
  for (; i < (n & -8); i++)
    y[i] += 0.125 * x[i] * x[i];
  for (; i < n; i++)
    y[i] -= 0.125 * x[i] * x[i];
  return 0;
}
#endif

enum { SIZE = 320 };
typedef double Kernel(double *, double *, int);
static double start[SIZE], data[SIZE], slopes[SIZE];

static double weight(int i) { return 1 + i % 5; }

// The kernel's result plus a weighted sum of what it leaves in memory.
__attribute__((optnone, noinline)) static double outcome(Kernel *kernel, int gap, int n) {
  memcpy(data, start, sizeof data);
  double total = kernel(data, data + gap, n);
  for (int i = 0; i < SIZE; i++)
    total += weight(i) * data[i];
  return total;
}

__attribute__((optnone, noinline)) static void prepare(void) {
  for (int i = 0; i < SIZE; i++) {
    data[i] = start[i] = 0.9 * sin(1 + 0.7 * i);
    slopes[i] = weight(i);
  }
}

__attribute__((optnone, noinline)) static void compare(Kernel *kernel, int gap, int n) {
  for (int i = 0; i < SIZE; i++)
    CHECK_FD(slopes[i], outcome(kernel, gap, n), start[i]);
}

#define TEST(kernel)                                                                               \
  prepare();                                                                                       \
  __enzyme_autodiff((void *)kernel, data, slopes, data + gap, slopes + gap, n);                    \
  compare(kernel, gap, n)

__attribute__((noinline)) static void test(int gap, int n) {
  TEST(sum);
  TEST(largest);
  TEST(update);
  TEST(recurrence);
  TEST(differences);
  TEST(neighbours);
  TEST(ramp);
  TEST(columns);
// As Clang 19 optimises these, they are left alone.
#if !defined(REGULAR) || __clang_major__ > 19
  TEST(pointers);
  TEST(triangle);
#endif
#ifndef REGULAR
  TEST(backwards);
  TEST(pairs);
  TEST(conditional);
  TEST(same_copies);
  TEST(other_copy);
  TEST(other_remainder);
  TEST(counting_remainder);
  TEST(other_tail);
#endif
}

__attribute__((optnone, noinline)) int main(void) {
  static const int counts[] = {0, 1, 2, 3, 4, 7, 8, 20, 33, 100};
  for (int i = 0; i < 10; i++) {
    test(208, counts[i]);
    test(1, counts[i]);
  }
  return check_done();
}
