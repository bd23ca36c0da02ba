// Steps that write, copy, allocate and free at random get the gradient and the final state of a
// whole tape, for many counts and budgets.
#include "budget.h"

#include <stdlib.h>
#include <string.h>

enum { ARRAYS = 6, LONGEST = 700, WORK = 100 };

struct World {
  double *arrays[ARRAYS];
  int lengths[ARRAYS];
  unsigned long random;
};

static unsigned below(struct World *w, unsigned bound) {
  w->random = w->random * 6364136223846793005UL + 1442695040888963407UL;
  return (unsigned)(w->random >> 33) % bound;
}

static double *anywhere(struct World *w) {
  unsigned array = below(w, ARRAYS);
  return w->arrays[array] + below(w, w->lengths[array]);
}

__attribute__((noinline)) static void replace(struct World *w, int array, double first) {
  int length = 1 + (int)below(w, LONGEST);
  double *block = malloc(length * sizeof *block);
  for (int i = 0; i < length; i++)
    block[i] = w->arrays[array] ? w->arrays[array][i % w->lengths[array]] : first + sin(i);
  free(w->arrays[array]);
  w->arrays[array] = block, w->lengths[array] = length;
}

__attribute__((noinline)) static void step(struct World *w, double x, double *outside) {
  double *to = anywhere(w), v = *anywhere(w) + outside[below(w, LONGEST)];
  for (int i = 0; i < WORK; i++)
    v += 0.002 * sin(v + x);
  *to = 0.7 * *to + 0.3 * sin(v);
  unsigned array = below(w, ARRAYS), choice = below(w, 40);
  if (choice == 0)
    replace(w, (int)array, 0);
  else if (choice == 1)
    memmove(w->arrays[array], w->arrays[array] + 1, (w->lengths[array] - 1) * sizeof *to);
  else if (choice < 8)
    outside[below(w, LONGEST)] *= 0.5 + 0.1 * *to;
}

static double simulate(double x, double *outside, int count, int is_counted) {
  struct World w = {.random = count};
  for (int array = 0; array < ARRAYS; array++)
    replace(&w, array, x);
  if (is_counted)
    for (int i = 0; i < count; i++)
      step(&w, x, outside);
  else
    for (unsigned left = 2 * count; left > 2; left -= below(&w, 3) + 1)
      step(&w, x, outside);
  double sum = 0;
  for (int array = 0; array < ARRAYS; array++) {
    for (int i = 0; i < w.lengths[array]; i++)
      sum += sin(w.arrays[array][i] + i);
    free(w.arrays[array]);
  }
  for (int i = 0; i < LONGEST; i += 3)
    outside[i] = sum;
  return sum;
}

struct Run {
  double slope, values[LONGEST], adjoints[LONGEST];
};

static void prepare(struct Run *run) {
  for (int i = 0; i < LONGEST; i++)
    run->values[i] = cos(i), run->adjoints[i] = 0.01 * sin(i);
}

__attribute__((noinline)) static void pull(struct Run *run, long bytes, int count, int is_counted) {
  prepare(run);
  run->slope = __enzyme_autodiff((void *)simulate, enzyme_budget, bytes, 0.7, run->values,
                                 run->adjoints, count, is_counted);
}

static double weighted(double x, int count, int is_counted) {
  struct Run run;
  prepare(&run);
  double sum = simulate(x, run.values, count, is_counted);
  for (int i = 0; i < LONGEST; i++)
    sum += run.values[i] * run.adjoints[i];
  return sum;
}

int main(void) {
  static struct Run whole, part;
  double x = 0.7;
  pull(&whole, 1L << 32, 30, 1);
  CHECK_FD(whole.slope, weighted(x, 30, 1), x);
  for (int round = 0; round < 24; round++) {
    int count = 2000 + round * round * 13, is_counted = round % 2;
    pull(&whole, 1L << 32, count, is_counted);
    pull(&part, 2500000 + 300000 * (round % 7), count, is_counted);
    CHECK_NEAR(part.slope, whole.slope, 1e-9);
    for (int i = 0; i < LONGEST; i++) {
      CHECK_NEAR(part.values[i], whole.values[i], 0);
      CHECK_NEAR(part.adjoints[i], whole.adjoints[i], 1e-9);
    }
  }
  return check_done();
}
