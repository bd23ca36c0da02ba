// A reactor model in the style of old Fortran: routines with no arguments that talk through globals.
#include "check.h"
#include <stdlib.h>

struct {
  int species;
  double rate[2], amount[3];
} common;

static double change[3], *history;
static _Thread_local double released_heat;
static int steps_taken;

void load(const double *p) {
  common.species = 3;
  for (int i = 0; i < 2; i++)
    common.rate[i] = p[i] * exp(-1 / p[2]);
  common.amount[0] = 1;
  common.amount[1] = common.amount[2] = 0;
  released_heat = 0;
  steps_taken = 0;
}

void react(void) {
  double first = common.rate[0] * common.amount[0];
  double second = common.rate[1] * common.amount[1] * common.amount[1];
  change[0] = -first;
  change[1] = first - second;
  change[2] = second;
  released_heat += 0.1 * (2 * first + second);
}

void advance(void) {
  for (int i = 0; i < common.species; i++)
    common.amount[i] += 0.1 * change[i];
  history[steps_taken++] = common.amount[1];
}

// p: two rate constants and the temperature.
double yield(const double *p) {
  load(p);
  history = malloc(20 * sizeof *history);
  while (steps_taken < 20) {
    react();
    advance();
  }
  double halfway = history[10];
  free(history);
  history = NULL;
  return common.amount[2] * halfway + released_heat;
}

int main(void) {
  double p[] = {2.0, 3.0, 1.5}, gradient[3] = {0};
  __enzyme_autodiff((void *)yield, enzyme_dup, p, gradient);
  for (int i = 0; i < 3; ++i) {
    double direction[3] = {0};
    direction[i] = 1;
    double slope = __enzyme_fwddiff((void *)yield, enzyme_dup, p, direction);
    CHECK_FD(gradient[i], yield(p), p[i]);
    CHECK_FD(slope, yield(p), p[i]);
  }
  return check_done();
}
