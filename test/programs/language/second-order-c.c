// Packed structs, flexible arrays, variable arguments, alloca and unions work to second order.
#include "second-order.h"
#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct __attribute__((packed)) Packed {
  char tag;
  double v;
  short k;
  float w;
};

static double packed(double x) {
  struct Packed p[3], q[3];
  for (int i = 0; i < 3; i++)
    p[i] = (struct Packed){'a', sin(x * (i + 1)), i, 2};
  memcpy(q, p, sizeof p);
  double s = 0;
  for (int i = 0; i < 3; i++)
    s += q[i].v * q[i].k * q[i].w * x;
  return s;
}

struct Flex {
  unsigned n : 5, on : 1;
  double v[];
};

static double flexible(double x) {
  int n = 4 + (x > 5);
  size_t b = sizeof(struct Flex) + n * sizeof(double);
  struct Flex *f = malloc(b), *g = malloc(b);
  f->n = n;
  f->on = 1;
  for (int i = 0; i < n; i++)
    f->v[i] = pow(x, i + 1);
  memcpy(g, f, b);
  free(f);
  double s = 1;
  for (int i = 0; i < g->n; i++)
    s *= 1 + g->v[i];
  free(g);
  return s;
}

static double product(int n, ...) {
  va_list a;
  va_start(a, n);
  double s = 1;
  while (n--) {
    int k = va_arg(a, int);
    s *= k ? *va_arg(a, double *) : va_arg(a, double);
  }
  va_end(a);
  return s;
}

static double variadic(double x) {
  double y = sin(x);
  return product(3, 0, x, 1, &y, 0, x * x);
}

static double stack(double x) {
  double s = x;
  for (int k = 1; k < 20; k++) {
    double *p = alloca(k * sizeof *p);
    for (int i = 0; i < k; i++)
      p[i] = sin(s + i);
    s = p[k / 2] * x;
  }
  return s;
}

union Cell {
  double d;
  long l;
  union Cell *next;
};

static double pool(double x) {
  union Cell c[8], *head = 0;
  for (int i = 0; i < 8; i++) {
    c[i].next = head;
    head = &c[i];
  }
  double s = x;
  for (int k = 0; k < 30; k++) {
    union Cell *a = head;
    head = a->next;
    a->d = sin(s);
    union Cell *b = head;
    head = b->next;
    b->d = a->d * x;
    s = a->d + b->d * b->d;
    a->next = head;
    b->next = a;
    head = b;
  }
  return s;
}

static double outs(double x) {
  int e;
  double w, m = frexp(x * 9, &e), r = modf(x * 5, &w);
  return ldexp(m * r, e) + w * x + remquo(x * 7, 2, &e);
}

static double grown(double x) {
  double *p = 0;
  int n = 0;
  while (n < 40) {
    p = realloc(p, (n + 1) * sizeof *p);
    p[n] = n ? sin(p[n - 1]) * x + p[n / 2] * .1 : x;
    n++;
  }
  double s = p[n - 1];
  free(p);
  return s;
}

static double scratch[4];
static double *cursor;
__attribute__((noinline)) static void push(double v) { *cursor++ = v; }

static double global(double x) {
  cursor = scratch;
  push(x);
  push(x * x);
  push(sin(scratch[1]));
  return scratch[0] * scratch[2];
}

static double shaky(double x) {
  volatile double v = x * x;
  v = v * x;
  return v * v;
}

static double recur(double x, int n) {
  double t[2] = {x, sin(x)};
  return n ? t[n & 1] * recur(t[1] + .1, n - 1) + recur(x * .9, n / 2) : x;
}

static double recursive(double x) { return recur(x, 4); }

DEFINE_SLOPES(packed)
DEFINE_SLOPES(flexible)
DEFINE_SLOPES(variadic)
DEFINE_SLOPES(stack)
DEFINE_SLOPES(pool)
DEFINE_SLOPES(outs)
DEFINE_SLOPES(grown)
DEFINE_SLOPES(global)
DEFINE_SLOPES(shaky)
DEFINE_SLOPES(recursive)

int main(void) {
  double x = 0.7;
  CHECK_TWO_ORDERS(packed, x);
  CHECK_TWO_ORDERS(flexible, x);
  CHECK_TWO_ORDERS(variadic, x);
  CHECK_TWO_ORDERS(stack, x);
  CHECK_TWO_ORDERS(pool, x);
  CHECK_TWO_ORDERS(outs, x);
  CHECK_TWO_ORDERS(grown, x);
  CHECK_TWO_ORDERS(global, x);
  CHECK_TWO_ORDERS(shaky, x);
  CHECK_TWO_ORDERS(recursive, x);
  return check_done();
}
