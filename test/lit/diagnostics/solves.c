// A solution without a derivative stops the program, with the line of its solve.
// RUN: %clang %s -lm -o %t
// RUN: not --crash %t 0 2>&1 | FileCheck %s --check-prefixes=SINGULAR,CHECK
// RUN: not --crash %t 1 2>&1 | FileCheck %s --check-prefixes=SINGULAR,CHECK
// RUN: not --crash %t 2 2>&1 | FileCheck %s --check-prefixes=UNSOLVED,CHECK
// RUN: not --crash %t 3 2>&1 | FileCheck %s --check-prefixes=SINGULAR,CHECK
// RUN: not --crash %t 4 2>&1 | FileCheck %s --check-prefixes=UNCONVERGED,CHECK
// RUN: not --crash %t 5 2>&1 | FileCheck %s --check-prefixes=UNSOLVED,CHECK
// RUN: env FORWARD=1 not --crash %t 4 2>&1 | FileCheck %s --check-prefixes=UNCONVERGED,CHECK
// RUN: env FORWARD=1 not --crash %t 5 2>&1 | FileCheck %s --check-prefixes=UNSOLVED,CHECK
// RUN: not --crash %t 2>&1 | FileCheck %s --check-prefix=CHANGED
#include <kinase/kinase.h>
#include <kinase/solvers.h>
#include <stdlib.h>

static void square(int n, const double *x, double *y, void *p) { *y = *x * *x - *(double *)p; }

// Any constant solves these two, on a line and on a ring.
static void on_line(int n, const double *x, double *y, void *p) {
  for (int i = 0; i + 1 < n; i++) {
    y[i] += (x[i] - x[i + 1]) / (1 + i) - *(double *)p;
    y[i + 1] -= (x[i] - x[i + 1]) / (1 + i);
  }
}

static void on_ring(int n, const double *x, double *y, void *p) {
  for (int i = 0; i < n; i++)
    y[i] = 2 * x[i] - x[(i + 1) % n] - x[(i + n - 1) % n] - *(double *)p;
}

static void grounded_ring(int n, const double *x, double *y, void *p) {
  on_ring(n, x, y, p);
  y[0] += x[0];
}

static int keep_guess(int n, double *x, void *p) { return 0; }

struct example {
  kinase_function *equation;
  int n;
  double guess;
};

static double solution(const struct example *e, double p) {
  double x[200];
  for (int i = 0; i < e->n; i++)
    x[i] = e->guess;
  // SINGULAR: kinase: the equation's Jacobian by its unknowns is singular
  // UNSOLVED: kinase: the solver reported success at a point that does not solve the equation
  // UNCONVERGED: kinase: the linear system for the solution's derivative did not converge
  // CHECK-NEXT: in the solve at {{.*}}solves.c:[[@LINE+2]]
  // CHECK-NEXT: cure:
  kinase_root(e->n, x, e->equation, keep_guess, &p);
  return x[0];
}

static void scaled(int n, const double *x, double *y, void *data) { *y = *x * ((double *)data)[1]; }

// A weak function, like one of another file, shows its writes only when it runs.
__attribute__((weak)) int assemble_and_solve(int n, const double *b, double *x, void *data) {
  double *p = data;
  p[1] = 1 + p[0];
  *x = *b / p[1];
  return 0;
}

// CHANGED: kinase: the solver changes the matrix that the product reads
static double assembled_late(double p) {
  double data[2] = {p, 0}, b = 1, x;
  kinase_linear_solve(1, &b, &x, scaled, assemble_and_solve, data);
  return x;
}

int main(int count, char **arguments) {
  if (count == 1)
    __enzyme_autodiff((void *)assembled_late, 1.0);
  static const struct example examples[] = {{square, 1, 0},    {square, 1, 1e-9},
                                            {square, 1, 0.5},  {on_line, 200, 1},
                                            {on_ring, 200, 1}, {grounded_ring, 200, 1}};
  const struct example *e = &examples[atoi(arguments[1])];
  if (getenv("FORWARD"))
    __enzyme_fwddiff((void *)solution, enzyme_const, e, 0.0, 1.0);
  else
    __enzyme_autodiff((void *)solution, enzyme_const, e, 0.0);
}
