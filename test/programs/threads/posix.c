// POSIX threads, with their locks, barriers, semaphores and results.
// FLAGS: -pthread -D_GNU_SOURCE
#include "threads.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

typedef struct {
  double *x, *shared, own;
  int index;
} Job;

static double run_all(void *(*routine)(void *), double *x, double *shared) {
  pthread_t handles[Threads];
  Job jobs[Threads];
  for (int t = 0; t < Threads; t++) {
    jobs[t] = (Job){x, shared, 0, t};
    if (pthread_create(&handles[t], NULL, routine, &jobs[t]))
      abort();
  }
  double sum = 0;
  for (int t = 0; t < Threads; t++) {
    pthread_join(handles[t], NULL);
    sum += jobs[t].own * x[t];
  }
  return sum;
}

static void *read_all(void *given) {
  Job *job = given;
  for (int i = 0; i < 500 * N; i++)
    job->own += sin(job->x[i % N] * (job->index + 1)) / 500;
  pthread_exit(NULL);
}

CASE(shared_reads) { return run_all(read_all, x, NULL); }

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *multiply(void *given) {
  Job *job = given;
  for (int i = job->index; i < N; i += Threads) {
    pthread_mutex_lock(&mutex);
    *job->shared *= job->x[i];
    pthread_mutex_unlock(&mutex);
  }
  return NULL;
}

CASE(under_a_lock) {
  double product = x[0];
  run_all(multiply, x, &product);
  return product;
}

static pthread_barrier_t barrier;

static void *smooth(void *given) {
  Job *job = given;
  for (int step = 0; step < 3; step++) {
    double next = job->x[job->index] * cos(job->x[(job->index + 1) % Threads]);
    pthread_barrier_wait(&barrier);
    job->x[job->index] = next;
    pthread_barrier_wait(&barrier);
  }
  job->own = 1;
  return NULL;
}

CASE(in_phases) {
  pthread_barrier_init(&barrier, NULL, Threads);
  double sum = run_all(smooth, x, NULL);
  pthread_barrier_destroy(&barrier);
  return sum;
}

static sem_t full, empty;
static double mailbox;

static void *produce(void *x) {
  for (int i = 0; i < N; i++) {
    sem_wait(&empty);
    mailbox = exp(((double *)x)[i]);
    sem_post(&full);
  }
  return NULL;
}

CASE(through_a_mailbox) {
  sem_init(&full, 0, 0);
  sem_init(&empty, 0, 1);
  pthread_t producer;
  pthread_create(&producer, NULL, produce, x);
  double result = 1;
  for (int i = 0; i < N; i++) {
    sem_wait(&full);
    result = sin(result) + mailbox * x[i];
    sem_post(&empty);
  }
  pthread_join(producer, NULL);
  return result;
}

static void *cube(void *given) {
  double *x = given, *result = malloc(sizeof *result);
  *result = *x * *x * *x;
  return result;
}

CASE(returned) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 22);
  pthread_t handles[N];
  for (int i = 0; i < N; i++)
    pthread_create(&handles[i], &attributes, cube, x + i);
  pthread_attr_destroy(&attributes);
  double sum = 0;
  for (int i = 0; i < N; i++) {
    void *result = NULL;
    pthread_join(handles[i], &result);
    sum += *(double *)result * (i + 1);
    free(result);
  }
  return sum;
}

static double given_once, made_once;
static void make(void) { made_once = given_once * given_once; }

CASE(once) {
  pthread_once_t flag = PTHREAD_ONCE_INIT;
  given_once = x[0];
  pthread_once(&flag, make);
  given_once = x[1];
  pthread_once(&flag, make);
  return made_once * x[2];
}

int main(void) {
  CHECK_THREADS(shared_reads);
  CHECK_THREADS(under_a_lock);
  CHECK_THREADS(in_phases);
  CHECK_THREADS(through_a_mailbox);
  CHECK_THREADS(returned);
  CHECK_THREADS(once);
  return check_done();
}
