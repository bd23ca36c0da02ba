// The plan of each loop says what was chosen, and what ruled out each cheaper choice.
//
// RUN: %clang -O1 -Xclang -disable-llvm-passes -g -fno-math-errno -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes='print<kinase-plan>' -disable-output %t.ll 2>&1 | FileCheck %s
// RUN: %opt -passes='print<kinase-plan>' -kinase-early=false -disable-output %t.ll 2>&1 | \
// RUN:   FileCheck %s --check-prefix=OFF
#include <kinase/kinase.h>
#include <math.h>
#include <stdlib.h>

// CHECK-LABEL: plan for 'early':
// OFF: not early: it is switched off
// OFF-NEXT: rerun: over {{[0-9]+}} iterations of this reduction are run again
static double early(const double *x, int n) {
  double sum = 0;
  // CHECK: loop at plan.c:[[@LINE+3]]:
  // CHECK-NEXT: early: each iteration of this reduction is reversed as soon as it has run
  // CHECK-NEXT: not batch: it has no inner loop
  for (int i = 0; i < n; i++)
    sum += exp(x[i]);
  return sum;
}

// CHECK-LABEL: plan for 'rerun':
static double rerun(const double *x, int n) {
  double sum = 0;
  // CHECK: loop at plan.c:[[@LINE+3]]:
  // CHECK-NEXT: not early: the adjoint of its total is not known before it has run
  // CHECK-NEXT: rerun: each iteration of this reduction is run again
  for (int i = 0; i < n; i++) {
    double u = x[i];
    // CHECK: loop at plan.c:[[@LINE+2]]:
    // CHECK-NEXT: not early, not rerun, not batch: it has no active reduction
    for (int step = 0; step < n; step++)
      u = sin(u);
    sum += u;
  }
  return log(sum);
}

// CHECK-LABEL: plan for 'batch':
static double batch(const double *x, int n) {
  double sum = 0;
  // CHECK: loop at plan.c:[[@LINE+3]]:
  // CHECK-NEXT: early:
  // CHECK-NEXT: batch: the iterations of this reduction run {{[0-9]+}} at a time
  for (int i = 0; i < n; i++) {
    double u = x[i];
    for (int step = 0; step < n; step++)
      u = u * u + 0.1;
    sum += u;
  }
  return sum;
}

// CHECK-LABEL: plan for 'tape':
static double tape(const double *x, int n) {
  double u = 1;
  // CHECK: loop at plan.c:[[@LINE+4]]:
  // CHECK-NEXT: not early, not rerun, not batch: it has no active reduction
  // CHECK-NEXT: tape: the reverse sweep goes through its iterations
  // CHECK-NEXT: not upward: it carries an active value that is no reduction
  for (int i = 0; i < n; i++)
    u = sin(u * x[i]);
  return u;
}

// CHECK-LABEL: plan for 'upward':
static void upward(const double *restrict x, double *restrict y, int n) {
  // CHECK: loop at plan.c:[[@LINE+2]]:
  // CHECK: upward: its iterations commute
  for (int i = 0; i < n; i++)
    y[i] = x[i] * x[i];
}

// CHECK-LABEL: plan for 'downward':
static void downward(double *x, int n) {
  // CHECK: loop at plan.c:[[@LINE+2]]:
  // CHECK: not upward: an iteration may write what another accesses
  for (int i = 1; i < n; i++)
    x[i] += x[i - 1];
}

// CHECK-LABEL: plan for 'argmin':
static double argmin(const double *x, int n) {
  double best = INFINITY;
  // CHECK: loop at plan.c:[[@LINE+3]]:
  // CHECK-NEXT: argmin: only the iteration that wins this search is differentiated
  // CHECK: not tape: it has nothing to reverse
  for (int i = 0; i < n; i++) {
    double square = 0;
    // CHECK: loop at plan.c:[[@LINE+2]]:
    // CHECK: not tape (in some copies): it has nothing to reverse
    for (int j = 0; j < n; j++)
      square += x[i * n + j] * x[i * n + j];
    best = fmin(best, square);
  }
  return best;
}

// CHECK-LABEL: plan for 'gate':
static double gate(const double *x, int n) {
  double square = 0;
  // CHECK: loop at plan.c:[[@LINE+3]]:
  // CHECK-NEXT: not early, not rerun: it needs next to no tape
  // CHECK: gate: it is reversed only where its result is selected
  for (int i = 0; i < n; i++)
    square += x[i] * x[i];
  return fmax(square, x[0]);
}

// CHECK-LABEL: plan for 'fuse':
static double fuse(const double *x, int n) {
  double *squares = malloc(n * sizeof *squares), sum = 0;
  for (int i = 0; i < n; i++)
    squares[i] = x[i] * x[i];
  // CHECK: loop at plan.c:[[@LINE+2]]:
  // CHECK-NEXT: fuse: each element of this temporary array is used at once
  for (int i = 0; i < n; i++)
    sum += squares[i];
  free(squares);
  return sum;
}

// CHECK-LABEL: plan for 'copy':
static void copy(const double *weights, double *x, int n) {
  double *out = malloc(n * sizeof *out);
  for (int i = 0; i < n; i++) {
    double sum = 0;
    // CHECK: loop at plan.c:[[@LINE+3]]:
    // CHECK: not rerun: its tape costs less than a second run
    // CHECK: copy: a row would be taped at each read, so it is copied before the loop at plan.c
    for (int j = 0; j < n; j++)
      sum += weights[i * n + j] * x[j];
    out[i] = sum;
  }
  // CHECK: loop at plan.c:[[@LINE+2]]:
  // CHECK-NEXT: not fuse: it is no plain pass over the whole of its temporary array
  for (int i = 0; i < n; i++)
    x[i] = out[n - 1 - i];
  free(out);
}

// CHECK-LABEL: plan for 'save':
static void save(const double *a, double *b, double *out, int n) {
  // CHECK: loop at plan.c:[[@LINE+2]]:
  // CHECK: save: an array is saved once before this loop, and not at each read
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      out[i] += a[i + j] * b[j];
  // CHECK: loop at plan.c:[[@LINE+2]]:
  // CHECK: not save: it writes to an array that it reads
  for (int i = 0; i < n; i++)
    b[i] *= b[i];
}

struct Model {
  int m, n;
  double *state;
};

// The two loads of the member are hoisted under different guards, and still mean one array.
// CHECK-LABEL: plan for 'member':
static void member(struct Model *model, double *y, int steps) {
  // CHECK: loop at plan.c:[[@LINE+2]]:
  // CHECK: not save{{.*}}: it writes to an array that it reads
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < model->m; i++)
      model->state[i] = y[0] * t;
    for (int i = 0; i < model->n; i++)
      y[0] = model->state[i] * y[0];
  }
}

// CHECK-LABEL: plan for 'jam':
static void jam(const double *a, const double *x, double *y, int n) {
  // CHECK: loop at plan.c:[[@LINE+2]]:
  // CHECK: jam: 4 of its iterations share each inner loop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      y[i] += a[i * n + j] * x[j];
  // CHECK: loop at plan.c:[[@LINE+2]]:
  // CHECK: not jam: its iterations may take different branches
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++)
      y[i] += a[j];
}

// CHECK-LABEL: plan for 'share':
static void share(double **rows, double *y, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      // CHECK: loop at plan.c:[[@LINE+2]]:
      // CHECK: share: a row that it tapes is compared with its last copy
      for (int k = 0; k < n; k++)
        y[i] += rows[i][k] * rows[j][k];
}

// CHECK-LABEL: plan for 'split':
static void split(const double *x, double *y, int n) {
  // CHECK: loop at plan.c:[[@LINE+2]]:
  // CHECK-NEXT: split: it is cut where the tests of its counter change
  for (int i = 0; i < n; i++)
    y[i] = (i > 0 ? x[i - 1] : 0) * (i < n - 1 ? x[i + 1] : 0);
  // CHECK: loop at plan.c:[[@LINE+2]]:
  // CHECK-NEXT: not split{{.*}}: its trip count is not known when it starts
  for (int i = 0; y[i] > 0; i++)
    if (i < n)
      y[i] *= x[i];
}

void requests(double *x, double *dx, double *y, double *dy, double **rows, double **shadows,
              struct Model *model, int n) {
  __enzyme_autodiff((void *)early, x, dx, n);
  __enzyme_autodiff((void *)rerun, x, dx, n);
  __enzyme_autodiff((void *)batch, x, dx, n);
  __enzyme_autodiff((void *)tape, x, dx, n);
  __enzyme_autodiff((void *)upward, x, dx, y, dy, n);
  __enzyme_autodiff((void *)downward, x, dx, n);
  __enzyme_autodiff((void *)argmin, x, dx, n);
  __enzyme_autodiff((void *)gate, x, dx, n);
  __enzyme_autodiff((void *)fuse, x, dx, n);
  __enzyme_autodiff((void *)copy, x, dx, y, dy, n);
  __enzyme_autodiff((void *)save, x, dx, y, dy, y, dy, n);
  __enzyme_autodiff((void *)member, model, model + 1, y, dy, n);
  __enzyme_autodiff((void *)jam, x, dx, y, dy, y, dy, n);
  __enzyme_autodiff((void *)share, rows, shadows, y, dy, n);
  __enzyme_autodiff((void *)split, x, dx, y, dy, n);
}
