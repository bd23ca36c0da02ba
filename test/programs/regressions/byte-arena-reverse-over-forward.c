// A bump allocator over bytes, generic containers and byte-wise swaps carry derivatives.
#include "check.h"
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
struct Arena {
  char *p;
  size_t used;
};
__attribute__((noinline)) static void *take(struct Arena *a, size_t n) {
  void *r = (void *)(((uintptr_t)(a->p + a->used) + 15) & ~(uintptr_t)15);
  a->used = (char *)r - a->p + n;
  return r;
}
struct Node {
  struct Node *next;
  int k;
  double v;
};
static double arena(double x) {
  struct Arena a = {malloc(4096), 0};
  double s = x;
  for (int r = 0; r < 3; r++) {
    a.used = 0;
    int *idx = take(&a, (3 + r) * 4);
    double *w = take(&a, 8 * 5);
    struct Node *h = 0;
    for (int i = 0; i < 3; i++) {
      idx[i] = 2 - i;
      w[i] = sin(s + i);
      struct Node *n = take(&a, sizeof *n);
      *n = (struct Node){h, i, w[i] * x};
      h = n;
    }
    for (; h; h = h->next)
      s += .1 * h->v * w[idx[h->k]];
  }
  free(a.p);
  return s;
}
struct Vec {
  void *data;
  size_t n, cap, size;
};
static void append(struct Vec *v, const void *e) {
  if (v->n == v->cap)
    v->data = realloc(v->data, (v->cap = 2 * v->cap + 1) * v->size);
  memcpy((char *)v->data + v->n++ * v->size, e, v->size);
}
struct Item {
  int id;
  double w;
};
static double generic(double x) {
  struct Vec a = {0, 0, 0, 8}, b = {0, 0, 0, sizeof(struct Item)};
  for (int i = 0; i < 9; i++) {
    double d = sin(x * i);
    append(&a, &d);
    struct Item t = {8 - i, d * x};
    append(&b, &t);
  }
  double s = 0;
  for (int i = 0; i < 9; i++) {
    struct Item *t = (struct Item *)b.data + i;
    s += t->w * ((double *)a.data)[t->id];
  }
  free(a.data);
  free(b.data);
  return s;
}
static void swap(void *a, void *b, size_t n) {
  char *p = a, *q = b;
  while (n--) {
    char t = *p;
    *p++ = *q;
    *q++ = t;
  }
}
static double swapped(double x) {
  double v[3] = {x, x * x, sin(x)};
  double s = v[0] * v[1];
  swap(v, v + 1 + (x > 0), 8);
  return s + v[0] * exp(v[2]) + v[1];
}
static double arena_fwd(double x) { return __enzyme_fwddiff((void *)arena, x, 1.0); }
static double arena_rev(double x) { return __enzyme_autodiff((void *)arena, x); }
static double generic_fwd(double x) { return __enzyme_fwddiff((void *)generic, x, 1.0); }
static double generic_rev(double x) { return __enzyme_autodiff((void *)generic, x); }
static double swapped_fwd(double x) { return __enzyme_fwddiff((void *)swapped, x, 1.0); }
static double swapped_rev(double x) { return __enzyme_autodiff((void *)swapped, x); }

int main(void) {
  double x = 0.7;
  CHECK_FD(__enzyme_fwddiff((void *)arena, x, 1.0), arena(x), x);
  CHECK_FD(__enzyme_autodiff((void *)arena, x), arena(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)arena_fwd, x, 1.0), arena_fwd(x), x);
  CHECK_FD(__enzyme_autodiff((void *)arena_fwd, x), arena_fwd(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)arena_rev, x, 1.0), arena_rev(x), x);
  CHECK_FD(__enzyme_autodiff((void *)arena_rev, x), arena_rev(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)generic, x, 1.0), generic(x), x);
  CHECK_FD(__enzyme_autodiff((void *)generic, x), generic(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)generic_fwd, x, 1.0), generic_fwd(x), x);
  CHECK_FD(__enzyme_autodiff((void *)generic_fwd, x), generic_fwd(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)generic_rev, x, 1.0), generic_rev(x), x);
  CHECK_FD(__enzyme_autodiff((void *)generic_rev, x), generic_rev(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)swapped, x, 1.0), swapped(x), x);
  CHECK_FD(__enzyme_autodiff((void *)swapped, x), swapped(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)swapped_fwd, x, 1.0), swapped_fwd(x), x);
  CHECK_FD(__enzyme_autodiff((void *)swapped_fwd, x), swapped_fwd(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)swapped_rev, x, 1.0), swapped_rev(x), x);
  CHECK_FD(__enzyme_autodiff((void *)swapped_rev, x), swapped_rev(x), x);
  return check_done();
}
