// An equality that holds on an open set, with sides that agree only by chance.
#include "special.h"

static volatile int three = 3;

static double clamped(const double *x) {
  double c = fmin(fmax(x[0] + 5, 0), 1);
  return c == 1 ? 3 : 3 * c + x[0];
}

static double scaled_bound(const double *x) {
  double c = 2 * fmin(x[0] + 5, 1), y = x[0] + 1;
  return c == 2 ? y * y : c * y * y * y / 2;
}

static double switched_off(const double *x) {
  double c = three > 5 ? x[0] : 0;
  return c == 0 ? 2 * x[0] : c + x[0];
}

static double rounded(const double *x) {
  double c = floor(x[0] + 0.5) * (x[0] + 1);
  return c == 0 ? 2 * x[0] : c + x[0];
}

static double masked(const double *x) {
  double c = (x[0] > 2) * (x[0] - 2);
  return c == 0 ? 2 * x[0] : c + x[0];
}

__attribute__((noinline)) static double excess(const double *x) { return 3 * fmax(*x - 2, 0); }
static double from_callee(const double *x) {
  double r = excess(x);
  return r == 0 ? 2 * x[0] : 5 * r + x[0];
}

__attribute__((noinline)) static void rectify(int n, double *h) {
  for (int i = 0; i < n; i++)
    if (h[i] < 0)
      h[i] = 0;
}
__attribute__((noinline)) static void amplify(double gain, double *y) { *y *= 2 + gain; }
static double through_memory(const double *x) {
  double h[3], y[3];
  int n = three;
  for (int i = 0; i < n; i++)
    h[i] = x[i] - 1, y[i] = x[i + 3];
  rectify(n, h);
  for (int i = 0; i < n; i++)
    if (h[i] != 0)
      amplify(h[i], y + i);
  return y[0] + y[1] + y[2];
}

__attribute__((noinline)) static void advance(int flag, double *state) {
  if (state[flag] == 0)
    state[0] += state[1];
  else
    state[0] += state[1] * state[1] + state[flag];
}
static double stored_flag(const double *x) {
  double state[4];
  int n = three;
  for (int i = 0; i < n; i++)
    state[i] = x[i];
  state[n] = 0;
  advance(n, state);
  return state[0];
}

static double updated_at_rest(const double *x) {
  double y[3], c = three > 5 ? x[0] : 0;
  int n = three;
  for (int i = 0; i < n; i++)
    y[i] = x[i];
  if (c != 0)
    for (int i = 0; i < n; i++)
      y[i] *= 2 + c;
  return y[0] + y[1] + y[2];
}

static double in_tail(const double *x) {
  double p = 1 / (1 + exp(-50 - x[0]));
  return p == 1 ? 2 * x[0] : p * x[0];
}

static double largest(const double *x) {
  double most = x[0], sum = 0;
  int n = three;
  for (int i = 1; i < n; i++)
    most = fmax(most, x[i]);
  for (int i = 0; i < n; i++)
    sum += x[i] == most ? x[i] : x[i] * x[i] * x[i];
  return sum;
}

static double other_pairs(const double *x) {
  double sum = 0;
  for (int i = 0, n = three; i < n; i++)
    for (int j = 0; j < n; j++)
      if (x[i] != x[j])
        sum += x[i] * x[j] + x[i];
  return sum;
}

static double dead_zone(const double *x) {
  double beyond = x[0] - fmin(fmax(x[0], -1), 1);
  return beyond == 0 ? 2 * x[0] : beyond + x[0];
}

static double penalty(const double *x) {
  double sum = 0;
  for (int i = 0, n = three; i < n; i++)
    if (x[i] > 1)
      sum += x[i] - 1;
  return sum == 0 ? 2 * x[0] : sum + x[0];
}

static double sum_of(const double *x, int n) { return n ? x[n - 1] + sum_of(x, n - 1) : 0; }
static double squares_of(const double *x, int n) {
  return n ? x[n - 1] * x[n - 1] + squares_of(x, n - 1) : 0;
}
static double two_laws(const double *x) {
  int n = three;
  double r = 2 * fmax(x[0] - 2, 0);
  return r == 0 ? sum_of(x, n) : r + squares_of(x, n);
}

static double flag_at_end(const double *x) {
  double state[COUNT] = {0}, sum = 0;
  int n = three;
  for (int i = 0; i < n; i++)
    state[i] = x[i];
  if (state[n] == 0)
    for (int i = 0; i < n; i++)
      sum += state[i];
  else
    for (int i = 0; i < n; i++)
      sum += state[i] * state[i] + state[n];
  return sum;
}

// These are shortcuts all the same.
static double within_bounds(const double *x) {
  double a = fmin(fmax(x[0], -1), 1);
  return a == 0 ? x[1] : x[1] * exp(a);
}
static double switched_on(const double *x) {
  double a = three < 5 ? x[0] : 0;
  return a == 0 ? x[1] : x[1] * exp(a);
}
static double zero_norm(const double *x) {
  double squares = 0;
  for (int i = 0, n = three; i < n; i++)
    squares += x[i] * x[i];
  return squares == 0 ? x[3] : x[3] + sin(x[0]) + 2 * x[1];
}
static double clamped_key(const double *x) {
  static double key = 2, value = 3;
  double t = fmax(x[0], 0.5);
  if (t != key)
    value = t < 5 ? t * t - 1 : 24, key = t;
  return value * x[1];
}

int main(void) {
  CHECK_SMOOTH(clamped, 0);
  CHECK_SMOOTH(scaled_bound, 0);
  CHECK_SMOOTH(switched_off, 0);
  CHECK_SMOOTH(rounded, 0);
  CHECK_SMOOTH(masked, 0);
  CHECK_SMOOTH(from_callee, 0);
  CHECK_SMOOTH(through_memory, 0, 2, 0);
  CHECK_SMOOTH(stored_flag, 2, 0);
  CHECK_SMOOTH(updated_at_rest, 0);
  CHECK_SMOOTH(in_tail, 0);
  CHECK_SMOOTH(largest, 0.5, 1, -1);
  CHECK_SMOOTH(other_pairs, 0, 2, 3);
  CHECK_SMOOTH(dead_zone, 0);
  CHECK_SMOOTH(penalty, 0);
  CHECK_SMOOTH(clamped_key, 2, 3);
  CHECK_SMOOTH(two_laws, 0);
  CHECK_SMOOTH(flag_at_end, 0);
  CHECK_SMOOTH(within_bounds, 0, 2);
  CHECK_SMOOTH(switched_on, 0, 2);
  CHECK_SMOOTH(zero_norm, 0, 0, 0, 2);
  return check_done();
}
