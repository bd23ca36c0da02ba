// What threads do that a derivative can't follow is refused at its line.
//
// RUN: not %clang -x c++ -O0 -g -fno-caret-diagnostics -c %s -o %t.o 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=error:
#include <kinase/kinase.h>
#include <pthread.h>

#define GRADIENT_OF(f)                                                                             \
  void f##_gradient(double *x, double *dx) { __enzyme_autodiff<void>((void *)f, x, dx); }

static void *square(void *x) {
  *(double *)x *= *(double *)x;
  return nullptr;
}

static void run(void *(*routine)(void *), double *x) {
  pthread_t thread;
  pthread_create(&thread, nullptr, routine, x);
  pthread_join(thread, nullptr);
}

static void detached(double *x) {
  pthread_t thread;
  // CHECK: refused.cpp:[[@LINE+1]]:{{.*}} error: {{.*}}may outlive the request
  pthread_create(&thread, nullptr, square, x);
  pthread_detach(thread);
}
GRADIENT_OF(detached)

static pthread_mutex_t mutex;
static pthread_cond_t changed;
double job, answer;
bool is_answered;

static void ask(double *x) {
  pthread_mutex_lock(&mutex);
  job = x[0];
  while (!is_answered)
    // CHECK-COUNT-2: refused.cpp:[[@LINE+1]]:{{.*}} error: {{.*}}a thread that the request has not started
    pthread_cond_wait(&changed, &mutex);
  x[1] = answer;
  pthread_mutex_unlock(&mutex);
}
GRADIENT_OF(ask)

static void start_and_ask(double *x) {
  run(square, x);
  ask(x);
}
GRADIENT_OF(start_and_ask)

static void leave(double *x) {
  *x *= *x;
  // CHECK: refused.cpp:[[@LINE+1]]:{{.*}} error: {{.*}}'pthread_exit' may end a thread
  pthread_exit(nullptr);
}

static void *call_leave(void *x) {
  leave((double *)x);
  return nullptr;
}

static void exits(double *x) { run(call_leave, x); }
GRADIENT_OF(exits)

static thread_local double own[2];

static void *use_own(void *x) {
  // CHECK: refused.cpp:[[@LINE+1]]:{{.*}} error: {{.*}}the thread-local variable 'own'
  own[*(double *)x > 0] = *(double *)x, *(double *)x *= own[1];
  return nullptr;
}

static void thread_local_variable(double *x) { run(use_own, x); }
GRADIENT_OF(thread_local_variable)
