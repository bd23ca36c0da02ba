// Active data is followed through the text that libc keeps or allocates, and through memory that
// the caller has handed to a library.
//
// RUN: not %clang -O2 -g -fno-caret-diagnostics -c %s -o %t.o 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=error:
#define _GNU_SOURCE
#include <kinase/kinase.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SLOPE_OF(f)                                                                                \
  double f##_slope(double x) { return __enzyme_autodiff(f, x); }

static double allocated(double x) {
  char *text;
  // CHECK: detours.c:[[@LINE+1]]:{{.*}} error: {{.*}}as text or bytes
  asprintf(&text, "%.17g", x);
  return atof(text);
}
SLOPE_OF(allocated)

static double kept(double x) {
  char text[64];
  // CHECK: detours.c:[[@LINE+1]]:{{.*}} error: {{.*}}as text or bytes
  snprintf(text, sizeof text, "k=%.17g", x);
  strtok(text, "=");
  return atof(strtok(NULL, "="));
}
SLOPE_OF(kept)

static double after_an_integer(double x) {
  char text[64], *rest;
  // CHECK: detours.c:[[@LINE+1]]:{{.*}} error: {{.*}}as text or bytes
  snprintf(text, sizeof text, "3 %.17g", x);
  strtol(text, &rest, 10);
  return atof(rest);
}
SLOPE_OF(after_an_integer)

static double in_a_line(double x) {
  FILE *file = tmpfile();
  // CHECK: detours.c:[[@LINE+1]]:{{.*}} error: {{.*}}as text or bytes
  fprintf(file, "%.17g\n", x);
  rewind(file);
  char *line = NULL;
  size_t size = 0;
  getline(&line, &size, file);
  return atof(line);
}
SLOPE_OF(in_a_line)

void *solver_for(double *parameter);
double solve(void *solver);

// CHECK: detours.c:[[@LINE+1]]:{{.*}} error: {{.*}}through 'solve'
static double solved(const double *parameter, void *solver) { return solve(solver) + *parameter; }
double solved_slope(double parameter) {
  double slope = 0;
  void *solver = solver_for(&parameter);
  __enzyme_autodiff(solved, &parameter, &slope, enzyme_const, solver);
  return slope;
}

// CHECK-NOT: error:
static double logged_elsewhere(double x) {
  double factor = 1;
  fprintf(fopen("log.txt", "w"), "%g\n", x);
  fscanf(fopen("factor.txt", "r"), "%lf", &factor);
  return factor * x;
}
SLOPE_OF(logged_elsewhere)

// Floats and pointers take different ways in reverse mode.
static volatile int bytes = 16;
static double copied_in_bytes(double x) {
  double square = x * x;
  struct {
    double weight, *value;
  } from = {x, &square}, to;
  for (int i = 0; i < bytes; i++)
    // CHECK: detours.c:[[@LINE+1]]:{{.*}} error: {{.*}}in pieces that can't be told apart
    ((char *)&to)[i] = ((char *)&from)[i];
  return to.weight * *to.value;
}
SLOPE_OF(copied_in_bytes)
