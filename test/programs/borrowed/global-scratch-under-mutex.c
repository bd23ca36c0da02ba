// Two threads take gradients of a function whose global scratch is guarded by a mutex.
// FLAGS: -pthread
#include "check.h"
#include <pthread.h>

enum { N = 64, ROUNDS = 20000 };
static double scratch[N];
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;

static double energy(double x) {
  double sum = 0;
  pthread_mutex_lock(&guard);
  for (int i = 0; i < N; i++)
    scratch[i] = x * i;
  for (int i = 0; i < N; i++)
    sum += scratch[i] * scratch[N - 1 - i];
  pthread_mutex_unlock(&guard);
  return sum;
}

static void *work(void *wrong) {
  double slope = 2 * energy(1);
  for (int round = 0; round < ROUNDS; round++)
    *(int *)wrong += !check_close(__enzyme_autodiff((void *)energy, 1.0), slope, 1e-12);
  return NULL;
}

int main(void) {
  pthread_t other;
  int wrong[2] = {0};
  pthread_create(&other, NULL, work, &wrong[0]);
  work(&wrong[1]);
  pthread_join(other, NULL);
  CHECK_EQ(2 * ROUNDS - wrong[0] - wrong[1], 2 * ROUNDS);
  return check_done();
}
