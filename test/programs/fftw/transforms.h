// Every planner, in place and not, against differences, which are exact for the squares of a linear map.
// The including file defines SINGLE for floats, and SPLIT for widths and split requests in place of second derivatives.
#include "check.h"
#include <fftw3.h>

#ifdef SINGLE
typedef float real;
#define FFTW(name) fftwf_##name
static const double tolerance = 2e-3;
#else
typedef double real;
#define FFTW(name) fftw_##name
static const double tolerance = 1e-11;
#endif
typedef FFTW(complex) pair;

enum { SIZE = 160, PLANNERS = 20 };

struct options {
  int planner, n, in_place, kind;
};

// The input, and the output unless that is in place. They are not aligned for SIMD.
typedef struct {
  real at[2 * SIZE + 1];
} state;

static FFTW(plan) make_plan(const struct options *o, real *in, real *out) {
  const int n = o->n, sign = o->kind % 2 ? FFTW_FORWARD : FFTW_BACKWARD;
  const int sizes[] = {2, n, 1, 3}, lengths[] = {3, 6}, halves[] = {3, 3};
  const unsigned flags = FFTW_ESTIMATE | FFTW_PRESERVE_INPUT * (o->planner == 10);
  const FFTW(r2r_kind) kinds[] = {o->kind, (o->kind + 4) % 11, (o->kind + 7) % 11};
  const FFTW(iodim) guru[] = {{n, 1, 3}, {3, 7, 1}};
  const FFTW(iodim64) wide[] = {{n, 2, 1}, {2, 1, 1}};
  pair *from = (pair *)in, *to = (pair *)out;
  // clang-format off
  switch (o->planner) {
  case 0: return FFTW(plan_dft_1d)(n, from, to, sign, flags);
  case 1: return FFTW(plan_dft_2d)(3, n, from, to, sign, flags);
  case 2: return FFTW(plan_dft_3d)(n, 2, 3, from, to, sign, flags);
  case 3: return FFTW(plan_dft)(4, sizes, from, to, sign, flags);
  case 4: return FFTW(plan_many_dft)(2, sizes, 2, from, lengths, 2, 1, to, lengths, 2, 1, sign, flags);
  case 5: return FFTW(plan_dft_r2c_1d)(n, in, to, flags);
  case 6: return FFTW(plan_dft_r2c_2d)(3, n, in, to, flags);
  case 7: return FFTW(plan_dft_r2c_3d)(2, 3, n, in, to, flags);
  case 8: return FFTW(plan_dft_r2c)(4, sizes, in, to, flags);
  case 9: return FFTW(plan_many_dft_r2c)(2, sizes, 3, in, lengths, 1, 18, to, halves, 1, 9, flags);
  case 10: return FFTW(plan_dft_c2r_1d)(n, from, out, flags);
  case 11: return FFTW(plan_dft_c2r_2d)(4, n, from, out, flags);
  case 12: return FFTW(plan_dft_c2r_3d)(2, 3, n, from, out, flags);
  case 13: return FFTW(plan_many_dft_c2r)(2, sizes, 3, from, NULL, 1, 9, out, NULL, 1, 18, flags);
  case 14: return FFTW(plan_r2r_1d)(n, in, out, kinds[0], flags);
  case 15: return FFTW(plan_r2r_2d)(3, n, in, out, kinds[0], kinds[1], flags);
  case 16: return FFTW(plan_r2r_3d)(n, 2, 3, in, out, kinds[0], kinds[1], kinds[2], flags);
  case 17: return FFTW(plan_many_r2r)(2, sizes, 3, in, NULL, 3, 1, out, NULL, 3, 1, kinds, flags);
  case 18: return FFTW(plan_guru_dft)(1, guru, 1, guru + 1, from, to, sign, flags);
  default: return FFTW(plan_guru64_r2r)(1, wide, 0, NULL, in, out, kinds, flags);
  }
  // clang-format on
}

// The input of a transform to reals is destroyed, and in place so is the padding of its output.
static int is_meaningful(const struct options *o, int i) {
  if (o->planner < 10 || o->planner > 13)
    return 1;
  int offset = o->planner == 13 ? i % 18 : i;
  return o->in_place ? offset % (o->n / 2 * 2 + 2) < o->n : i >= SIZE || o->planner == 10;
}

static void apply(const struct options *o, real *x) {
  real *in = x + 1, *out = o->in_place ? in : in + SIZE;
  FFTW(plan) plan = make_plan(o, in, out);
  FFTW(execute)(plan);
  FFTW(destroy_plan)(plan);
  for (int i = 0; i < 2 * SIZE; ++i)
    in[i] = is_meaningful(o, i) ? in[i] * in[i] : 0;
}

static state noise(int seed) {
  state x;
  for (int i = 0; i <= 2 * SIZE; ++i)
    x.at[i] = (real)(0.3 * sin(seed + 0.37 * i * i));
  return x;
}

static double inner(const state *x, const state *y) {
  double sum = 0;
  for (int i = 0; i <= 2 * SIZE; ++i)
    sum += (double)x->at[i] * y->at[i];
  return sum;
}

static state weights, direction;

static double weighted(const struct options *o, state x, double distance) {
  for (int i = 0; i <= 2 * SIZE; ++i)
    x.at[i] += (real)distance * direction.at[i];
  apply(o, x.at);
  return inner(&x, &weights);
}

static void gradient(const struct options *o, real *x, real *dx) {
  __enzyme_autodiff((void *)apply, enzyme_const, o, x, dx);
}

#ifdef SPLIT
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

static void check_more(const struct options *o, const state *at, double slope, double curvature) {
  state x = *at, other = noise(7), dx = direction;
  __enzyme_fwddiff((void *)apply, enzyme_width, 2, enzyme_const, o, x.at, other.at, dx.at);
  CHECK_NEAR(inner(&dx, &weights), slope, tolerance);
  x = *at, dx = weights;
  __enzyme_autodiff((void *)apply, enzyme_width, 2, enzyme_const, o, x.at, other.at, dx.at);
  CHECK_NEAR(inner(&dx, &direction), slope, tolerance);
  x = *at, dx = weights;
  void *tape = __enzyme_augmentfwd((void *)apply, enzyme_const, o, x.at, dx.at);
  x = noise(9);
  __enzyme_reverse((void *)apply, enzyme_const, o, x.at, dx.at, tape);
  CHECK_NEAR(inner(&dx, &direction), slope, tolerance);
}
#else
static void check_more(const struct options *o, const state *at, double slope, double curvature) {
  state x = *at, dx = weights, tx = direction, tdx = {0};
  __enzyme_fwddiff((void *)gradient, enzyme_const, o, x.at, tx.at, dx.at, tdx.at);
  CHECK_NEAR(inner(&tdx, &direction), curvature, tolerance);
  x = *at, dx = weights, tx = (state){0}, tdx = direction;
  __enzyme_autodiff((void *)gradient, enzyme_const, o, x.at, tx.at, dx.at, tdx.at);
  CHECK_NEAR(inner(&tx, &direction), curvature, tolerance);
}
#endif

static void check(struct options o) {
  int before = check_wrong;
  const state at = noise(1);
  double above = weighted(&o, at, 1), below = weighted(&o, at, -1), value = weighted(&o, at, 0);
  state x = at, dx = direction;
  __enzyme_fwddiff((void *)apply, enzyme_const, &o, x.at, dx.at);
  CHECK_NEAR(inner(&dx, &weights), (above - below) / 2, tolerance);
  CHECK_NEAR(inner(&x, &weights), value, 0);
  x = at, dx = weights;
  gradient(&o, x.at, dx.at);
  CHECK_NEAR(inner(&dx, &direction), (above - below) / 2, tolerance);
  check_more(&o, &at, (above - below) / 2, above + below - 2 * value);
  if (check_wrong > before && before < 10)
    fprintf(stderr, "in planner %d, of length %d and kind %d, in place: %d\n", o.planner, o.n,
            o.kind, o.in_place);
}

int main(void) {
  weights = noise(3), direction = noise(2);
  for (int planner = 0; planner < PLANNERS; ++planner) {
    for (int n = 2; n <= 5; ++n)
      for (int kind = 0; kind < (planner >= 14 ? 11 : 2); ++kind)
        for (int in_place = 0; in_place < (planner < 18 ? 2 : 1); ++in_place)
          check((struct options){planner, n, in_place, kind});
    FFTW(cleanup)();
  }
  return check_done();
}
