// Plans that are made once, for arrays that the function knows as globals, members or arguments.
// FLAGS: -lfftw3
// SLOW: it makes many requests
#include "check.h"
#include <fftw3.h>
#include <string.h>

enum { N = 48, HALF = N / 2 + 1 };

static double signal[N];
static fftw_complex spectrum[HALF];
static fftw_plan of_arrays;

static void sample(double *to, double frequency) {
  for (int i = 0; i < N; i++)
    to[i] = sin(frequency * i);
}

__attribute__((noinline)) static double power(fftw_complex *all) {
  double sum = 0;
  for (int k = 0; k < HALF; k++)
    sum += (all[k][0] * all[k][0] + all[k][1] * all[k][1]) / (1 + k);
  return sum;
}

static double in_global_arrays(double frequency) {
  sample(signal, frequency);
  fftw_execute(of_arrays);
  return power(spectrum);
}

struct workspace {
  int n;
  double *field;
  fftw_complex *modes;
  fftw_plan forward, backward;
};

static struct workspace make_workspace(void) {
  struct workspace w = {N, fftw_alloc_real(N), fftw_alloc_complex(HALF)};
  w.forward = fftw_plan_dft_r2c_1d(N, w.field, w.modes, FFTW_MEASURE);
  w.backward = fftw_plan_dft_c2r_1d(N, w.modes, w.field, FFTW_MEASURE);
  memset(w.field, 0, sizeof(double[N]));
  memset(w.modes, 0, sizeof(fftw_complex[HALF]));
  return w;
}

static void destroy_workspace(struct workspace *w) {
  fftw_destroy_plan(w->forward);
  fftw_destroy_plan(w->backward);
  fftw_free(w->field);
  fftw_free(w->modes);
}

__attribute__((noinline)) static void run(fftw_plan plan) { fftw_execute(plan); }

static double diffused(struct workspace *w, double rate) {
  sample(w->field, rate);
  for (int step = 0; step < 3; step++) {
    run(w->forward);
    for (int k = 0; k <= w->n / 2; k++)
      for (int part = 0; part < 2; part++)
        w->modes[k][part] *= exp(-0.01 * rate * k * k) / w->n;
    run(w->backward);
    for (int i = 0; i < w->n; i++)
      w->field[i] += 0.3 * w->field[i] * w->field[i];
  }
  return w->field[5];
}

static struct workspace *shared;

static double in_global_workspace(double rate) { return diffused(shared, rate); }

static double in_own_workspace(double rate) {
  struct workspace w = make_workspace();
  double result = diffused(&w, rate);
  destroy_workspace(&w);
  return result;
}

struct with_arrays {
  fftw_plan plan;
  double samples[N];
  fftw_complex modes[HALF];
  int calls;
};

static double in_members(struct with_arrays *w, double frequency) {
  sample(w->samples, frequency);
  fftw_execute(w->plan);
  w->calls++;
  return power(w->modes);
}

static double planned_at_first_call(double frequency) {
  static double *in;
  static fftw_complex *out;
  static fftw_plan plan;
  if (!plan) {
    in = fftw_malloc(sizeof(double[N])), out = fftw_malloc(sizeof(fftw_complex[HALF]));
    plan = fftw_plan_dft_r2c_1d(N, in, out, FFTW_ESTIMATE);
  }
  sample(in, frequency);
  fftw_execute(plan);
  return power(out);
}

static double on_new_arrays(double frequency) {
  double *in = fftw_alloc_real(N);
  fftw_complex *out = fftw_alloc_complex(HALF);
  sample(in, frequency);
  fftw_execute_dft_r2c(of_arrays, in, out);
  double result = power(out);
  fftw_free(in);
  fftw_free(out);
  return result;
}

static double of_argument(fftw_plan plan, double *in, fftw_complex *out) {
  fftw_execute(plan);
  return power(out);
}

// The result goes back to the caller, and the weights are constant.
static void filter(struct workspace *w, const double *weights, double *x) {
  memcpy(w->field, x, w->n * sizeof *x);
  fftw_execute(w->forward);
  for (int k = 0; k <= w->n / 2; k++)
    w->modes[k][0] *= weights[k], w->modes[k][1] *= weights[k] / 2;
  fftw_execute(w->backward);
  for (int i = 0; i < w->n; i++)
    x[i] = w->field[i];
}

static double filtered(struct workspace *w, const double *weights, double frequency) {
  double x[N];
  sample(x, frequency);
  filter(w, weights, x);
  return x[2];
}

#define CHECK_BOTH(f, plain, ...)                                                                  \
  do {                                                                                             \
    double gradient = __enzyme_autodiff((void *)f, __VA_ARGS__);                                   \
    double tangent = __enzyme_fwddiff((void *)f, __VA_ARGS__, 1.0);                                \
    CHECK_FD(gradient, plain, x);                                                                  \
    CHECK_FD(tangent, plain, x);                                                                   \
  } while (0)

int main(void) {
  double x = 0.7;
  of_arrays = fftw_plan_dft_r2c_1d(N, signal, spectrum, FFTW_ESTIMATE);
  struct workspace w = make_workspace(), dw = make_workspace();
  static struct with_arrays members, shadows;
  members.plan = fftw_plan_dft_r2c_1d(N, members.samples, members.modes, FFTW_ESTIMATE);
  shared = &w;
  CHECK_BOTH(in_global_arrays, in_global_arrays(x), x);
  CHECK_BOTH(diffused, diffused(&w, x), enzyme_const, &w, x);
  CHECK_BOTH(diffused, diffused(&w, x), &w, &dw, x);
  CHECK_BOTH(in_global_workspace, in_global_workspace(x), x);
  CHECK_BOTH(in_own_workspace, in_own_workspace(x), x);
  CHECK_BOTH(in_members, in_members(&members, x), enzyme_const, &members, x);
  CHECK_BOTH(in_members, in_members(&members, x), &members, &shadows, x);
  CHECK_BOTH(planned_at_first_call, planned_at_first_call(x), x);
  CHECK_BOTH(on_new_arrays, on_new_arrays(x), x);

  double slopes[N] = {0};
  sample(w.field, x);
  __enzyme_autodiff((void *)of_argument, enzyme_const, w.forward, w.field, slopes, enzyme_const,
                    w.modes);
  CHECK_FD(slopes[3], of_argument(w.forward, w.field, w.modes), w.field[3]);

  double weights[HALF], in[N], tangents[N];
  for (int i = 0; i < N; i++)
    weights[i / 2] = 1.0 / (1 + i), in[i] = sin(x * i), tangents[i] = i * cos(x * i);
  __enzyme_fwddiff((void *)filter, enzyme_const, &w, enzyme_const, weights, in, tangents);
  CHECK_FD(tangents[2], filtered(&w, weights, x), x);
  CHECK_BOTH(filtered, filtered(&w, weights, x), enzyme_const, &w, enzyme_const, weights, x);
  return check_done();
}
