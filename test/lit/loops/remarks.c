// RUN: %clang -O1 -gline-tables-only -Xclang -disable-llvm-passes -S -emit-llvm %s -o - | \
// RUN:   %opt -passes='sroa,simplifycfg,loop(loop-rotate),kinase-canonicalize-loops' \
// RUN:   -pass-remarks-missed=kinase -disable-output 2>&1 | FileCheck %s --implicit-check-not=remark:

_Noreturn void fail(void);
int more(void);

long uncountable(const long *next, double x, long n) {
  long i = 0;
  // CHECK-DAG: remark: {{.*}}remarks.c:[[#@LINE+1]]:{{.*}} not known on entry: its exit test reads memory
  while (next[i] != 0)
    i++;
  // CHECK-DAG: remark: {{.*}}remarks.c:[[#@LINE+1]]:{{.*}} compares floating-point values
  for (; x > 1; i++)
    x /= 2;
  // CHECK-DAG: remark: {{.*}}remarks.c:[[#@LINE+1]]:{{.*}} depends on the result of a call
  while (more())
    i++;
  // CHECK-DAG: remark: {{.*}}remarks.c:[[#@LINE+1]]:{{.*}} does not move by a fixed step
  for (; n != 1; i++)
    n = n % 2 ? 3 * n + 1 : n / 2;
  return i;
}

// An exit that cannot return does not count against a loop.
void checked(const long *x, long n) {
  for (long i = 0; i < n; i++)
    if (x[i] < 0)
      fail();
}
