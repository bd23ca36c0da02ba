// A trajectory logged in an array that grows by realloc, then ranked with qsort and searched with bsearch.
#include "check.h"
#include <assert.h>
#include <stdlib.h>

typedef struct {
  int step;
  double height, speed;
} Sample;

typedef struct {
  Sample *samples;
  size_t count, capacity;
} Log;

static void append(Log *log, Sample sample) {
  if (log->count == log->capacity) {
    log->capacity = log->capacity ? 2 * log->capacity : 2;
    Sample *grown = realloc(log->samples, log->capacity * sizeof *grown);
    assert(grown);
    log->samples = grown;
  }
  log->samples[log->count++] = sample;
}

static int by_height(const void *left, const void *right) {
  const Sample *a = left, *b = right;
  return (a->height > b->height) - (a->height < b->height);
}

static int by_step(const void *left, const void *right) {
  return ((const Sample *)left)->step - ((const Sample *)right)->step;
}

// p: the height of the drop, the drag and the restitution.
double typical_energy(const double *p) {
  Log log = {0};
  double height = p[0], speed = 0;
  for (int step = 0; step < 50; step++) {
    speed -= 0.05 * (9.8 + p[1] * speed * fabs(speed));
    height += 0.05 * speed;
    if (height < 0) {
      height = -height;
      speed *= -p[2];
    }
    append(&log, (Sample){step, height, speed});
  }
  const Sample key = {.step = 30};
  const Sample *marked = bsearch(&key, log.samples, log.count, sizeof key, by_step);
  double energy = 0.5 * marked->speed * marked->speed;
  qsort(log.samples, log.count, sizeof(Sample), by_height);
  const Sample median = log.samples[log.count / 2];
  free(log.samples);
  return energy + 9.8 * median.height + 0.5 * median.speed * median.speed;
}

int main(void) {
  double p[] = {2.0, 0.1, 0.8}, gradient[3] = {0};
  __enzyme_autodiff((void *)typical_energy, enzyme_dup, p, gradient);
  for (int i = 0; i < 3; ++i) {
    double direction[3] = {0};
    direction[i] = 1;
    double slope = __enzyme_fwddiff((void *)typical_energy, enzyme_dup, p, direction);
    CHECK_FD(gradient[i], typical_energy(p), p[i]);
    CHECK_FD(slope, typical_energy(p), p[i]);
  }
  return check_done();
}
