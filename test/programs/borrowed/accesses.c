// Each way to read and write scratch that has no shadow keeps its derivative, in both modes.
#include "check.h"
#include <stdlib.h>
#include <string.h>

enum { N = 3000 };

typedef struct {
  int tag;
  float weight;
  double value;
} Item;

static double ranges_that_merge(double x, void *scratch, int n) {
  double *s = scratch, sum = 0;
  for (int i = 0; i < n; i += 700)
    s[i] = sin(x + i);
  for (int i = n - 1; i >= 0; i--)
    if (i % 700)
      s[i] = x * x / (1 + i);
  for (int i = 1; i < n; i++)
    sum += s[i] * s[i - 1];
  return sum;
}

static double scattered(double x, void *scratch, int n) {
  double *s = scratch, sum = 0;
  for (int i = 0; i < n; i++)
    s[i * 1237 % n] = cos(x * (i % 7));
  for (int i = 0; i < n; i++)
    sum += s[i * i % n] * (i % 3);
  return sum;
}

static double columns(double x, void *scratch, int n) {
  double *s = scratch, sum = 0;
  long rows = n / 100, width = n / rows;
  for (long j = 0; j < width; j++)
    for (long i = 0; i < rows; i++)
      s[i * width + j] = x * x * i + x * j;
  for (long i = 0; i < rows; i++)
    sum += sqrt(1 + s[i * width + i]);
  return sum;
}

static double cleared(double x, void *scratch, int n) {
  double *s = scratch, sum = 0;
  for (int i = 0; i < n; i++)
    s[i] = x - 0.5;
  memset(s + 1, 0, n / 2 * sizeof *s);
  s[n - 1] = 3;
  for (int i = 0; i < n; i++)
    sum += exp(s[i]);
  return sum;
}

static double copied(double x, void *scratch, int n) {
  double *s = scratch, in[n], out[n], sum = 0;
  for (int i = 0; i < n; i++)
    in[i] = sin(x * (i % 5));
  memcpy(s, in, n * sizeof *s);
  memmove(s + 1, s, (n - 1) * sizeof *s);
  memcpy(out, s, n * sizeof *s);
  for (int i = 0; i < n; i++)
    sum += out[i] * (i % 4);
  return sum;
}

__attribute__((noinline)) static void assign(Item *to, const Item *from) { *to = *from; }

static double records(double x, void *scratch, int n) {
  Item *items = scratch, own = {1, 0.5F, x * x};
  for (int i = 0; i < n / 100; i++) {
    assign(&items[i], &own);
    items[i].value *= x + i;
  }
  items[0] = items[2];
  assign(&own, &items[0]);
  return own.value * own.weight + items[n / 200].value;
}

static double descend(double x, void *scratch, int n) {
  double *s = scratch;
  if (n < 2)
    return x;
  s[n - 1] = sin(x);
  return descend(x * s[n - 1] + 1, scratch, n / 2) * s[n - 1];
}

static double from_one_to_another(double x, void *scratch, int n) {
  static double *second;
  double *s = scratch;
  if (!second)
    second = calloc(N, sizeof *second);
  for (int i = 0; i < n / 100; i++)
    s[i] = x * i;
  for (int i = 0; i < n / 100; i++)
    second[i] = s[i] * s[i];
  return second[n / 200];
}

static double extended(double x, void *scratch, int n) {
  long double *s = scratch;
  for (int i = 0; i < n / 100; i++)
    s[i] = x * x * i;
  return (double)(s[n / 200] * s[n / 300]);
}

#define CHECK_BOTH(f)                                                                              \
  for (double x = 0.5; x < 0.7; x += 0.125) {                                                      \
    CHECK_FD(__enzyme_autodiff((void *)f, x, enzyme_const, scratch, n), f(x, scratch, n), x);      \
    CHECK_FD(__enzyme_fwddiff((void *)f, x, 1.0, enzyme_const, scratch, n), f(x, scratch, n), x);  \
  }

int main(int argc, char **argv) {
  void *scratch = calloc(N, sizeof(double));
  int n = N + 1 - argc;
  CHECK_BOTH(ranges_that_merge)
  CHECK_BOTH(scattered)
  CHECK_BOTH(columns)
  CHECK_BOTH(cleared)
  CHECK_BOTH(copied)
  CHECK_BOTH(records)
  CHECK_BOTH(descend)
  CHECK_BOTH(from_one_to_another)
  CHECK_BOTH(extended)
  free(scratch);
  return check_done();
}
