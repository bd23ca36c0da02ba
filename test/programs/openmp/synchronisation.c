// Reductions, and the constructs by which threads wait for each other.
// FLAGS: -fopenmp
#include "teams.h"

#include <pthread.h>
#include <sched.h>

struct Moments {
  double first, second;
};

static struct Moments combined(struct Moments a, struct Moments b) {
  return (struct Moments){a.first + b.first, a.second + b.second};
}

#pragma omp declare reduction(combine : struct Moments : omp_out = combined(omp_out, omp_in))

CASE(reductions) {
  double sum = x[0], product = x[1], most = x[2], least = x[3], bins[4] = {x[4]};
  struct Moments moments = {x[5], 0};
  int count = 0;
#pragma omp parallel for reduction(+ : sum, count, bins[ : n / 12]) reduction(* : product)         \
    reduction(max : most) reduction(min : least) reduction(combine : moments)
  for (int i = 0; i < n; i++) {
    sum += x[i] * x[i];
    product *= x[i];
    most = x[i] > most ? x[i] : most;
    least = fmin(least, x[i]);
    bins[i % 4] += sin(x[i]);
    moments = combined(moments, (struct Moments){x[i], x[i] * x[i]});
    count++;
  }
  return sum * product + most * least * count + weighed(bins, 4) + moments.second / moments.first;
}

// Each thread uses the total while the region goes on.
CASE(normalised) {
  double norm = 0;
#pragma omp parallel
  for (int step = 0; step < 3; step++) {
#pragma omp single
    norm = 1;
#pragma omp for reduction(+ : norm)
    for (int i = 0; i < n; i++)
      norm += x[i] * x[i];
#pragma omp for
    for (int i = 0; i < n; i++)
      x[i] = x[i] / sqrt(norm) + 0.1 * sin(i);
  }
  return weighed(x, n);
}

CASE(barriers) {
  double y[N], factor = 0;
#pragma omp parallel
  {
    int first = omp_get_thread_num(), stride = omp_get_num_threads();
    for (int i = first; i < n; i += stride)
      y[i] = x[i] * x[i];
#pragma omp barrier
#pragma omp master
    factor = y[n - 1] * y[n - 2];
#pragma omp barrier
    for (int i = first; i < n; i += stride)
      x[i] = factor * y[(i + 1) % n];
#pragma omp barrier
#pragma omp masked filter(stride - 1)
    x[0] *= x[1];
  }
  return weighed(x, n);
}

CASE(broadcast) {
  double y[N];
#pragma omp parallel
  {
    double factor, pair[2];
#pragma omp single copyprivate(factor, pair)
    {
      factor = weighed(x, 4);
      pair[0] = x[5];
      pair[1] = x[6] * x[7];
    }
#pragma omp for
    for (int i = 0; i < n; i++)
      y[i] = factor * x[i] + pair[i % 2];
  }
  return weighed(y, n);
}

CASE(in_order) {
  double state = x[0];
#pragma omp parallel for ordered schedule(dynamic)
  for (int i = 0; i < n; i++) {
    double term = x[i] * x[(i + 1) % n];
#pragma omp ordered
    state = sin(state + term);
  }
  return state;
}

// A derivative of the gradient retraces the gradient's own waiting.
CASE(second_order) {
  double gradient[N] = {0};
  __enzyme_autodiff((void *)in_order, x, gradient, n);
  return weighed(gradient, n);
}

static double total, terms[N];

CASE(in_globals) {
  total = x[0] * x[1];
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    terms[i] = x[i] * total;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < n; i++)
    total += terms[i] * terms[(i + 1) % n];
  return total;
}

CASE(atomics) {
  double sums[3] = {0}, product = x[0], most = 0, flag = 0, old = 0, read[N];
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < n; i++) {
#pragma omp atomic
      sums[i % 3] += x[i] * x[i];
#pragma omp atomic
      product *= x[i];
#pragma omp atomic compare
      most = most < x[i] ? x[i] : most;
      if (i == 5) {
#pragma omp atomic write
        flag = x[i] * x[1];
      }
    }
#pragma omp for
    for (int i = 0; i < n; i++) {
#pragma omp atomic read
      read[i] = flag;
      if (i == 7) {
#pragma omp atomic capture
        old = sums[0] -= x[2];
      }
    }
  }
  return weighed(sums, 3) / n + product * most + weighed(read, n) * old;
}

// The result of these updates depends on the order in which the threads come, so that is logged.
struct Log {
  int count, order[N];
};

static double step(double state, const double *x, int i) {
  return 0.7 * state * x[i] + 0.3 * sin(state + x[i]);
}

static double in_logged_order(const double *x, const struct Log *log) {
  double state = 1;
  for (int k = 0; k < N; k++)
    state = step(state, x, log->order[k]);
  return state;
}

enum Exclusion { Critical, Named, Lock, Mutex, Exclusions };

static double in_any_order(const double *x, struct Log *log, enum Exclusion kind) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  double state = 1;
  omp_lock_t lock;
  omp_init_lock(&lock);
  log->count = 0;
#pragma omp parallel for schedule(static, 1)
  for (int i = 0; i < N; i++) {
    sched_yield();
    if (kind == Critical) {
#pragma omp critical
      state = step(state, x, log->order[log->count++] = i);
    } else if (kind == Named) {
#pragma omp critical(outer)
#pragma omp critical(inner) hint(omp_sync_hint_contended)
      state = step(state, x, log->order[log->count++] = i);
    } else {
      kind == Lock ? omp_set_lock(&lock) : (void)pthread_mutex_lock(&mutex);
      state = step(state, x, log->order[log->count++] = i);
      kind == Lock ? omp_unset_lock(&lock) : (void)pthread_mutex_unlock(&mutex);
    }
  }
  omp_destroy_lock(&lock);
  return state;
}

static void check_exclusion(enum Exclusion kind) {
  double x[N], dx[N] = {0};
  struct Log log;
  __enzyme_autodiff((void *)in_any_order, start(x), dx, enzyme_const, &log, kind);
  for (int i = 0; i < N; i++)
    CHECK_FD(dx[i], in_logged_order(x, &log), x[i]);
  memset(dx, 0, sizeof dx);
  dx[N - 3] = 1;
  double slope = __enzyme_fwddiff((void *)in_any_order, x, dx, enzyme_const, &log, kind);
  CHECK_FD(slope, in_logged_order(x, &log), x[N - 3]);
}

static void with_parameter(double *x, double scale) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < N; i++)
    sum += scale * x[i] * x[(i + 1) % N];
  x[0] = sum * sum;
}

struct Lanes {
  double lane[2];
};
struct Lanes __enzyme_autodiff_wide(void *, ...);

static double first_output(double scale, int moved, double step) {
  double x[N];
  start(x)[moved] += step;
  with_parameter(x, scale);
  return x[0];
}

static void check_width(void) {
  double x[N], once[N] = {1}, thrice[N] = {3}, scale = 0.1, step = 0;
  struct Lanes by_scale = __enzyme_autodiff_wide((void *)with_parameter, enzyme_width, 2, start(x),
                                                 once, thrice, scale);
  CHECK_FD(by_scale.lane[0], first_output(scale, 0, 0), scale);
  CHECK_FD(by_scale.lane[1], 3 * first_output(scale, 0, 0), scale);
  for (int i = 0; i < N; i += 7) {
    CHECK_FD(once[i], first_output(scale, i, step), step);
    CHECK_FD(thrice[i], 3 * first_output(scale, i, step), step);
  }
  double by_first[N] = {1}, by_none[N] = {0};
  __enzyme_fwddiff((void *)with_parameter, enzyme_width, 2, start(x), by_first, by_none, scale, 0.0,
                   1.0);
  CHECK_FD(by_first[0], first_output(scale, 0, step), step);
  CHECK_FD(by_none[0], first_output(scale, 0, 0), scale);
}

void *__enzyme_augmentfwd(void *, ...);
double __enzyme_reverse(void *, ...);

extern int enzyme_nofree;

static void check_split(void) {
  double x[N], dx[N] = {1}, scale = 0.1, step = 0;
  void *tape = __enzyme_augmentfwd((void *)with_parameter, start(x), dx, scale);
  __enzyme_reverse((void *)with_parameter, enzyme_nofree, x, dx, scale, tape);
  memset(dx, 0, sizeof dx);
  dx[0] = 1;
  double by_scale = __enzyme_reverse((void *)with_parameter, x, dx, scale, tape);
  CHECK_FD(by_scale, first_output(scale, 0, 0), scale);
  CHECK_FD(dx[5], first_output(scale, 5, step), step);
}

int main(void) {
  CHECK_TEAMS(reductions);
  CHECK_TEAMS(normalised);
  CHECK_TEAMS(barriers);
  CHECK_TEAMS(broadcast);
  CHECK_TEAMS(in_order);
  CHECK_TEAMS(second_order);
  CHECK_TEAMS(in_globals);
  CHECK_TEAMS(atomics);
  for (int team = 0; team < 3; team++) {
    omp_set_num_threads(team_sizes[team]);
    check_width();
    check_split();
    for (int kind = 0; kind < Exclusions; kind++)
      check_exclusion(kind);
  }
  return check_done();
}
