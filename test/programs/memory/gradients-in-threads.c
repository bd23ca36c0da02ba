// Threads take gradients at the same time, with tapes of changing sizes from the one cache.
// FLAGS: -pthread
#include "check.h"
#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 8, ROUNDS = 200 };

struct Job {
  unsigned seed;
  double got[ROUNDS], want[ROUNDS];
};

static pthread_barrier_t start;

// x^2 times a product of random factors, which are all on the tape.
static double walk(double x, unsigned *seed, int steps) {
  double *path = malloc((steps + 1) * sizeof *path);
  path[0] = x;
  for (int i = 0; i < steps; i++)
    path[i + 1] = path[i] * (1 + 1e-5 * (rand_r(seed) % 201 - 100));
  double end = path[steps];
  free(path);
  return x * end;
}

static void *work(void *argument) {
  struct Job *job = argument;
  pthread_barrier_wait(&start);
  for (int round = 0; round < ROUNDS; round++) {
    int steps = 10 << rand_r(&job->seed) % 12;
    unsigned same = job->seed;
    job->want[round] = 2 * 1.5 * walk(1, &same, steps);
    job->got[round] = __enzyme_autodiff((void *)walk, 1.5, enzyme_const, &job->seed, steps);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  struct Job jobs[THREADS];
  pthread_barrier_init(&start, NULL, THREADS);
  for (int t = 0; t < THREADS; t++) {
    jobs[t].seed = t + 1;
    pthread_create(&threads[t], NULL, work, &jobs[t]);
  }
  for (int t = 0; t < THREADS; t++) {
    pthread_join(threads[t], NULL);
    for (int round = 0; round < ROUNDS; round++)
      CHECK_NEAR(jobs[t].got[round], jobs[t].want[round], 1e-10);
  }
  return check_done();
}
