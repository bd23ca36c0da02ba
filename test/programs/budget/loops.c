// Time loops of several shapes, with their state in several places.
#include "budget.h"

#include <stdlib.h>
#include <string.h>

static double until_time_is_up(double x, int count) {
  double a[CELLS], b[CELLS], *u = a, *next = b;
  start(u, x);
  for (double t = 0; t < count - 0.5;) {
    advance(u, next, x, cells);
    double *old = u;
    u = next, next = old;
    t += 1 + 1e-6 * u[0];
  }
  return total(u);
}

static double field[CELLS];

__attribute__((noinline)) static void run_epoch(double x, int count) {
  for (int step = 0; step < count; step++) {
    double *next = malloc(sizeof field);
    advance(field, next, x, cells);
    memcpy(field, next, sizeof field);
    free(next);
  }
}

// One epoch is too large for the budget too.
static double in_epochs(double x, int count) {
  double loss = 0;
  start(field, x);
  for (int epoch = 0; epoch < count / 1000; epoch++) {
    run_epoch(x, 1000);
    loss += total(field);
  }
  return loss;
}

// Each step replaces the block, and the loop is left from its middle.
static double moving(double x, int count) {
  double *u = malloc(sizeof field);
  start(u, x);
  for (int step = 0;; step++) {
    double *next = malloc(sizeof field);
    advance(u, next, x, cells);
    free(u);
    u = next;
    if (step == count)
      break;
    u[step % CELLS] *= 0.999;
  }
  double result = total(u);
  free(u);
  return result;
}

static void evolve(double *u, double x, int count) {
  double next[CELLS];
  for (int step = 0; step < count; step++) {
    advance(u, next, x, cells);
    memcpy(u, next, sizeof next);
  }
}

static double evolved(double first, double x) {
  double u[CELLS];
  start(u, 0.7);
  u[0] = first;
  evolve(u, x, steps);
  return u[1];
}

static void check_memory_of_caller(void) {
  double u[CELLS], plain[CELLS], du[CELLS] = {0, 1}, x = 0.7;
  start(u, x);
  start(plain, x);
  double first = u[0];
  double dx = __enzyme_autodiff((void *)evolve, enzyme_budget, BUDGET, u, du, x, steps);
  evolve(plain, x, steps);
  CHECK_EQ(memcmp(u, plain, sizeof u), 0);
  CHECK_FD(dx, evolved(first, x), x);
  CHECK_FD(du[0], evolved(first, x), first);
}

int main(void) {
  CHECK_WITHIN_BUDGET(until_time_is_up);
  CHECK_WITHIN_BUDGET(in_epochs);
  CHECK_WITHIN_BUDGET(moving);
  check_memory_of_caller();
  return check_done();
}
