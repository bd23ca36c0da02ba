// The routines of LAPACK that take a workspace, with every option and shape, against differences.
// The including file defines SINGLE for floats, and one of NESTED, WIDE and SPLIT for more checks.
#include "check.h"

#ifdef SINGLE
typedef float real;
#define CALL(name) s##name##_
static const double step = 1.0 / 64, tolerance = 5e-3;
#else
typedef double real;
#define CALL(name) d##name##_
static const double step = 1e-3, tolerance = 1e-7;
#endif

#pragma clang diagnostic ignored "-Wdeprecated-non-prototype"
void CALL(syev)(), CALL(syevd)(), CALL(gesvd)(), CALL(gesdd)(), CALL(geqrf)(), CALL(orgqr)(),
    CALL(ormqr)(), CALL(gels)();
void openblas_set_num_threads(int);

enum { SYEV, SYEVD, GESVD, GESDD, GEQRF, ORGQR, ORMQR, GELS };
enum { LD = 6, SIZE = LD * LD, ROOM = 1024 };

struct options {
  int routine, m, n, k;
  char first, second;
  // Whether the result leaves out what `gels` returns besides the solution.
  int solution_only;
};

// Four arrays in a row.
typedef struct {
  real at[4 * SIZE];
} state;

static void decompose(const struct options *o, real *x, real *work, int room) {
  real *a = x, *b = a + SIZE, *c = b + SIZE, *values = c + SIZE;
  int ld = LD, integers[64], integer_room = 64, info;
  const int *m = &o->m, *n = &o->n, *k = &o->k;
  const char *first = &o->first, *second = &o->second;
  // clang-format off
  switch (o->routine) {
  case SYEV: CALL(syev)(first, second, n, a, &ld, values, work, &room, &info, 1L, 1L); break;
  case SYEVD: CALL(syevd)(first, second, n, a, &ld, values, work, &room, integers, &integer_room, &info); break;
  case GESVD: CALL(gesvd)(first, second, m, n, a, &ld, values, b, &ld, c, &ld, work, &room, &info); break;
  case GESDD: CALL(gesdd)(first, m, n, a, &ld, values, b, &ld, c, &ld, work, &room, integers, &info); break;
  case GEQRF: CALL(geqrf)(m, n, a, &ld, values, work, &room, &info); break;
  case ORGQR: CALL(orgqr)(m, n, k, a, &ld, values, work, &room, &info); break;
  case ORMQR: CALL(ormqr)(first, second, m, n, k, a, &ld, values, c, &ld, work, &room, &info); break;
  case GELS: CALL(gels)(first, m, n, k, a, &ld, c, &ld, work, &room, &info); break;
  }
  // clang-format on
}

static int is_transposed_fit(const struct options *o) { return o->first != 'N'; }

// Clears what the routine has destroyed, and squares vectors, whose signs are arbitrary.
static void tidy(const struct options *o, real *x) {
  int shorter = o->m < o->n ? o->m : o->n, is_svd = o->routine == GESVD || o->routine == GESDD;
  int keeps_a = is_svd               ? o->first == 'O' || o->second == 'O'
                : o->routine > GESDD ? !o->solution_only
                                     : o->first == 'V';
  for (int j = 0; j < LD; ++j)
    for (int i = 0; i < LD; ++i) {
      real *a = &x[i + j * LD], *b = a + SIZE, *c = b + SIZE;
      int is_vector = o->second == 'O' || (o->routine == GESDD && o->m < o->n) ? i : j;
      if (!keeps_a || (is_svd && is_vector >= shorter))
        *a = 0;
      // Only one vector beyond those of the values has a derivative.
      if (is_svd && o->m > shorter + 1 && j >= shorter)
        *b = 0;
      if (is_svd && o->n > shorter + 1 && i >= shorter)
        *c = 0;
      if (o->solution_only && i >= (is_transposed_fit(o) ? o->m : o->n))
        *c = 0;
      if (o->routine <= GESDD)
        *a *= *a, *b *= *b, *c *= *c;
    }
}

static void apply(const struct options *o, real *x) {
  real work[ROOM];
  decompose(o, x, work, -1);
  decompose(o, x, work, work[0] < ROOM ? (int)work[0] : ROOM);
  tidy(o, x);
}

static state noise(int seed) {
  state x;
  for (int i = 0; i < 4 * SIZE; ++i) {
    double value = sin(seed + 0.37 * i * i);
    x.at[i] = (real)(0.3 * value + copysign(0.1, value));
  }
  return x;
}

static double inner(const state *x, const state *y) {
  double sum = 0;
  for (int i = 0; i < 4 * SIZE; ++i)
    sum += (double)x->at[i] * y->at[i];
  return sum;
}

static state moved(state x, const state *direction, double distance) {
  for (int i = 0; i < 4 * SIZE; ++i)
    x.at[i] += (real)(distance * direction->at[i]);
  return x;
}

static state weights, direction;

static double slope(double (*f)(const struct options *, state), const struct options *o,
                    const state *x) {
  double near = f(o, moved(*x, &direction, step)) - f(o, moved(*x, &direction, -step));
  double far = f(o, moved(*x, &direction, 2 * step)) - f(o, moved(*x, &direction, -2 * step));
  return (8 * near - far) / (12 * step);
}

static double weighted(const struct options *o, state x) {
  apply(o, x.at);
  return inner(&x, &weights);
}

static void gradient(const struct options *o, real *x, real *dx) {
  __enzyme_autodiff((void *)apply, enzyme_const, o, x, dx);
}

static void check_first_order(const struct options *o, const state *at, double expected) {
  state x = *at, dx = direction;
  __enzyme_fwddiff((void *)apply, enzyme_const, o, x.at, dx.at);
  CHECK_NEAR(inner(&dx, &weights), expected, tolerance);
  x = *at, dx = weights;
  gradient(o, x.at, dx.at);
  CHECK_NEAR(inner(&dx, &direction), expected, tolerance);
}

#ifdef WIDE
static void check_more(const struct options *o, const state *at, double expected) {
  state x = *at, other = noise(7), dx = direction;
  __enzyme_fwddiff((void *)apply, enzyme_width, 2, enzyme_const, o, x.at, other.at, dx.at);
  CHECK_NEAR(inner(&dx, &weights), expected, tolerance);
  x = *at, dx = weights, other = noise(7);
  __enzyme_autodiff((void *)apply, enzyme_width, 2, enzyme_const, o, x.at, other.at, dx.at);
  CHECK_NEAR(inner(&dx, &direction), expected, tolerance);
}
#elif defined(SPLIT)
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...), __enzyme_fwdsplit(void *, ...);
extern int enzyme_nofree;

static void check_more(const struct options *o, const state *at, double expected) {
  state x = *at, dx = direction;
  void *tape = __enzyme_augmentfwd((void *)apply, enzyme_const, o, x.at, NULL);
  __enzyme_fwdsplit((void *)apply, enzyme_nofree, enzyme_const, o, NULL, dx.at, tape);
  CHECK_NEAR(inner(&dx, &weights), expected, tolerance);
  dx = weights;
  __enzyme_reverse((void *)apply, enzyme_const, o, NULL, dx.at, tape);
  CHECK_NEAR(inner(&dx, &direction), expected, tolerance);
}
#elif defined(NESTED)
static double weighted_gradient(const struct options *o, state x) {
  state dx = noise(4);
  gradient(o, x.at, dx.at);
  return inner(&dx, &weights);
}

static void check_more(const struct options *o, const state *at, double expected) {
  state x = *at, dx = noise(4), tx = direction, tdx = {0};
  __enzyme_fwddiff((void *)gradient, enzyme_const, o, x.at, tx.at, dx.at, tdx.at);
  CHECK_NEAR(inner(&tdx, &weights), slope(weighted_gradient, o, at), tolerance);
}
#endif

static void check(struct options o) {
  int before = check_wrong;
  state x = noise(1);
  for (int i = 0; i < LD; ++i) // This keeps the values apart.
    x.at[i + i * LD] += (real)(2 + 1.5 * i);
  double expected = slope(weighted, &o, &x);
  check_first_order(&o, &x, expected);
  check_more(&o, &x, expected);
  if (check_wrong > before && before < 10)
    fprintf(stderr, "in routine %d, %d by %d, with %d, '%c' and '%c'\n", o.routine, o.m, o.n, o.k,
            o.first, o.second);
}

static void check_shape(int m, int n) {
  for (int i = 0; i < 8; ++i)
    check((struct options){SYEV + i / 4, n, n, 0, "NV"[i % 2], "Ul"[i / 2 % 2]});
  for (int i = 0; i < 15; ++i)
    check((struct options){GESVD, m, n, 0, "ASNO"[i % 4], "ASNO"[i / 4]});
  for (int i = 0; i < 4; ++i)
    check((struct options){GESDD, m, n, 0, "ASNO"[i]});
  check((struct options){GEQRF, m, n});
  for (int k = 0; k <= n && n <= m; ++k)
    check((struct options){ORGQR, m, n, k});
  for (int i = 0; i < 8; ++i)
    check(
        (struct options){ORMQR, m, n, (i % 2 ? n : m) / (1 + i / 4), "LR"[i % 2], "NT"[i / 2 % 2]});
  for (int i = 0; i < 12; ++i)
    check((struct options){GELS, m, n, i / 4, "NT"[i % 2], 0, i / 2 % 2});
}

int main(void) {
  openblas_set_num_threads(1);
  weights = noise(3), direction = noise(2);
  static const int shapes[][2] = {{3, 3}, {4, 3}, {3, 4}, {5, 2}, {2, 5}, {1, 1}, {2, 1}, {3, 0}};
  for (int i = 0; i < 8; ++i)
    check_shape(shapes[i][0], shapes[i][1]);
  return check_done();
}
