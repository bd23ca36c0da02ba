// What OpenMP has that Kinase does not support is refused at its line, unless it has nothing to do
// with active data.
//
// RUN: not %clang -fopenmp -O0 -g -fno-caret-diagnostics -c %s -o %t.o 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=error:
// RUN: not %clang -fopenmp -O2 -g -fno-caret-diagnostics -DMODE=__enzyme_fwddiff -c %s -o %t.o 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=error:
#include <kinase/kinase.h>

#ifndef MODE
#define MODE __enzyme_autodiff
#endif
#define DERIVATIVE_OF(f)                                                                           \
  void f##_derivative(double *x, double *dx) { MODE(f, x, dx); }

static void task(double *x) {
  // CHECK: refused.c:[[@LINE+2]]:{{.*}} error: {{.*}}OpenMP's 'task' is not supported
  // CHECK: cure: use 'parallel' with 'for' or 'sections'
#pragma omp task
  x[0] *= x[1];
}
DERIVATIVE_OF(task)

static void taskloop(double *x) {
  // CHECK: refused.c:[[@LINE+1]]:{{.*}} error: {{.*}}OpenMP's 'task' is not supported
#pragma omp taskloop
  for (int i = 0; i < 9; i++)
    x[i] *= x[i];
}
DERIVATIVE_OF(taskloop)

static void teams(double *x) {
  // CHECK: refused.c:[[@LINE+1]]:{{.*}} error: {{.*}}OpenMP's 'teams' is not supported
#pragma omp teams
  x[0] *= x[1];
}
DERIVATIVE_OF(teams)

static void cancelled(double *x) {
#pragma omp parallel
  {
    // CHECK: refused.c:[[@LINE+1]]:{{.*}} error: {{.*}}OpenMP's 'cancel' is not supported
#pragma omp cancel parallel if (x[1] > 0)
#pragma omp master
    x[0] *= x[1];
  }
}
DERIVATIVE_OF(cancelled)

static void wavefront(double *x) {
#pragma omp parallel
  // CHECK: refused.c:[[@LINE+1]]:{{.*}} error: {{.*}}OpenMP's 'ordered depend' is not supported
#pragma omp for ordered(1)
  for (int i = 1; i < 9; i++) {
#pragma omp ordered depend(sink : i - 1)
    x[i] *= x[i - 1];
#pragma omp ordered depend(source)
  }
}
DERIVATIVE_OF(wavefront)

static double own;
#pragma omp threadprivate(own)

static void thread_local_variable(double *x) {
  // CHECK: refused.c:{{.*}} error: {{.*}}the thread-local variable 'own' holds active data
  // CHECK: cure: declare the variable inside the region
#pragma omp parallel for
  for (int i = 0; i < 9; i++)
    x[i] = own += x[i];
}
DERIVATIVE_OF(thread_local_variable)

static void built_in_atomic(double *x) {
#pragma omp parallel
  // CHECK: refused.c:[[@LINE+1]]:{{.*}} error: {{.*}}an atomic access moves active data
  __atomic_store(x, x + 1, __ATOMIC_RELAXED);
}
DERIVATIVE_OF(built_in_atomic)

__attribute__((noinline)) static int counted_by_tasks(void) {
  int count = 0;
#pragma omp task shared(count)
  count++;
#pragma omp taskwait
  return count;
}

static void beside_tasks(double *x) { x[0] *= counted_by_tasks(); }
DERIVATIVE_OF(beside_tasks)
