// Usage: main REPETITIONS WORKLOAD...
// Checks each workload's gradient, and prints lines of `workload contestant seconds`. The
// contestants take turns. With no arguments it lists the workloads.
#include "workloads.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Contestant {
  const char *name;
  const struct Workload *workloads;
  int threads, is_gradient;
};

static const struct Contestant contestants[] = {{"serial", serial_workloads, 1, 1},
                                                {"primal/1", parallel_workloads, 1, 0},
                                                {"primal/2", parallel_workloads, 2, 0},
                                                {"gradient/1", parallel_workloads, 1, 1},
                                                {"gradient/2", parallel_workloads, 2, 1}};
enum { Contestants = sizeof contestants / sizeof *contestants, MostInputs = 2 * Samples };

static double samples[Samples], x[MostInputs], dx[MostInputs], moved[MostInputs];
static int neighbours[Atoms * Neighbours];
static const struct Data data = {samples, neighbours};

static double moved_by(const struct Workload *w, double step) {
  for (int i = 0; i < w->inputs; i++)
    moved[i] = x[i] + step * cos(i);
  return w->primal(moved, &data);
}

// Against a central difference in one direction.
static int is_right(const struct Workload *w) {
  const double step = 1e-5;
  double want = (moved_by(w, step) - moved_by(w, -step)) / (2 * step), got = 0;
  memset(dx, 0, sizeof dx);
  w->gradient(x, dx, &data);
  for (int i = 0; i < w->inputs; i++)
    got += dx[i] * cos(i);
  return want != 0 && fabs(got - want) <= 1e-5 * fabs(want);
}

static double seconds_per_call(const struct Contestant *c, int index) {
  const double least_seconds = 0.03;
  const struct Workload *w = &c->workloads[index];
  omp_set_num_threads(c->threads);
  double start = 0;
  // The first call wakes the threads and fills the caches.
  for (int calls = 0;; calls++) {
    c->is_gradient ? w->gradient(x, dx, &data) : (void)w->primal(x, &data);
    double now = omp_get_wtime();
    if (calls == 0)
      start = now;
    else if (now - start >= least_seconds)
      return (now - start) / calls;
  }
}

static int measure(int index, int repetitions) {
  const char *name = parallel_workloads[index].name;
  for (const struct Contestant *c = contestants; c < contestants + Contestants; c++) {
    omp_set_num_threads(c->threads);
    if (c->is_gradient && !is_right(&c->workloads[index])) {
      fprintf(stderr, "%s: %s is wrong\n", name, c->name);
      return 0;
    }
  }
  for (int repetition = 0; repetition < repetitions; repetition++)
    for (const struct Contestant *c = contestants; c < contestants + Contestants; c++)
      printf("%s %s %.9f\n", name, c->name, seconds_per_call(c, index));
  return 1;
}

int main(int count, char **arguments) {
  for (int i = 0; i < Samples; i++)
    samples[i] = sin(0.7 * i);
  for (int i = 0; i < MostInputs; i++)
    x[i] = 0.5 + 0.4 * sin(1.3 * i);
  for (int k = 0; k < Atoms * Neighbours; k++)
    neighbours[k] = (int)(k * 2654435761U % (Atoms - 3));
  for (int index = 0; parallel_workloads[index].name; index++) {
    if (count == 1)
      puts(parallel_workloads[index].name);
    for (int at = 2; at < count; at++)
      if (strcmp(arguments[at], parallel_workloads[index].name) == 0 &&
          !measure(index, (int)strtol(arguments[1], NULL, 10)))
        return 1;
  }
}
