// A budget comes from the environment. The report shows the replays, and a shortage names its loop.
//
// RUN: %clang -O1 -g -mllvm -kinase-tape-report=1 %s -o %t -lm
// RUN: env KINASE_BUDGET=1M %t 2>&1 | FileCheck %s --check-prefix=REPLAYS
// RUN: env 'KINASE_BUDGET= 1.5 mb ' %t 2>&1 | FileCheck %s --check-prefix=REPLAYS
// RUN: env 'KINASE_BUDGET=512 MiB' %t 2>&1 | FileCheck %s --implicit-check-not=replayed
// RUN: env KINASE_BUDGET=6kB not --crash %t 2>&1 | FileCheck %s --check-prefix=SHORT
// RUN: env KINASE_BUDGET=1M not --crash %t 2 2>&1 | FileCheck %s --check-prefix=WHOLE
// RUN: env KINASE_BUDGET=2,5G not --crash %t 2>&1 | FileCheck %s --check-prefix=UNREAD
// RUN: env KINASE_BUDGET=-1G not --crash %t 2>&1 | FileCheck %s --check-prefix=UNREAD
// RUN: env KINASE_BUDGET=0 not --crash %t 2>&1 | FileCheck %s --check-prefix=UNREAD
// RUN: not %clang -g -DFORWARD -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=FORWARD
// RUN: %clang -O1 -Xclang -disable-llvm-passes -g -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes='print<kinase-plan>' -disable-output %t.ll 2>&1 | FileCheck %s --check-prefix=PLAN
#include <kinase/kinase.h>
#include <math.h>
#include <pthread.h>

// CHECK: kinase: at their largest, the tapes held
// UNREAD: kinase: KINASE_BUDGET is '{{2,5G|-1G|0}}', which is not a size
static void advance(double *u, int n) {
  for (int i = 1; i < n; i++)
    u[i] += 0.001 * u[i] * u[i - 1];
}

// REPLAYS: the loop at {{.*}}budget.c:[[@LINE+7]] in 'waves' ran {{[0-9]+}} steps with no tape and replayed {{[0-9]+}} before taping them, with up to {{[0-9]+}} snapshots
// SHORT: kinase: out of memory for the tape of a gradient
// SHORT-NEXT: in the loop at {{.*}}budget.c:[[@LINE+5]] in 'waves'
// SHORT-NEXT: it needs at least {{.*}} KiB, and its budget is 5.9 KiB
// PLAN-LABEL: plan for 'waves':
// PLAN: checkpoint: if its tape grows too large, its steps are replayed from snapshots
static void waves(double *u, int n, int steps) {
  for (int step = 0; step < steps; step++)
    advance(u, n);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// WHOLE: in the loop at {{.*}}budget.c:[[@LINE+4]] in 'watched', which is not checkpointed, as another thread
// PLAN-LABEL: plan for 'watched':
// PLAN: not checkpoint: another thread may be told to look at its state
static void watched(double *u, int n, int steps) {
  for (int step = 0; step < steps; step++) {
    pthread_mutex_lock(&lock);
    advance(u, n);
    pthread_mutex_unlock(&lock);
  }
}

int main(int argc, char **argv) {
  static double u[500], du[500];
  volatile int n = 500, steps = 2000;
  for (int i = 0; i < n; i++)
    u[i] = -0.5 - 0.1 * sin(i);
  if (argc == 1)
    __enzyme_autodiff(waves, u, du, n, steps);
  else
    __enzyme_autodiff(watched, u, du, n, steps);
#ifdef FORWARD
  // FORWARD: budget.c:[[@LINE+1]]:{{.*}} can't be given a budget
  __enzyme_fwddiff(waves, enzyme_budget, 1e6, u, du, n, steps);
#endif
}
