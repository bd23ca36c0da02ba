// Every routine with every option, stride and subset of active operands, against differences.
// The including file defines SINGLE for floats, FORTRAN for those symbols, LENGTHS for their hidden
// string lengths, NESTED for second derivatives, WIDE for two directions at once, and SPLIT for split requests.
#include "check.h"
#include <string.h>

#ifdef SINGLE
typedef float real;
#define NAME(before, name, after) before##s##name##after
static const double step = 1.0 / 32, tolerance = 5e-3;
#else
typedef double real;
#define NAME(before, name, after) before##d##name##after
static const double step = 1e-3, tolerance = 1e-7;
#endif

// clang-format off
enum { DOT, NRM2, ASUM, AXPY, SCAL, COPY, GEMV, GER, SYMV, SYR2, TRMV, TRSV, GEMM, SYMM, SYRK, SYR2K,
       TRMM, TRSM, GESV, GETRF, GETRS, POTRF, POTRS };
// clang-format on
enum { LD = 5, SIZE = LD * LD };

struct options {
  int routine, row_major, transa, transb, right, lower, unit, m, n, k, inca, incb, incc;
};

#ifdef FORTRAN
#define CALL(name) NAME(, name, _)
#define ORDER
#define BY(value) &(value)
#define OPTION(value, letters, code) &letters[value]
#ifdef LENGTHS
#define HIDDEN(...) , __VA_ARGS__
#else
#define HIDDEN(...)
#endif
// These have no prototypes, as in much old code.
#pragma clang diagnostic ignored "-Wdeprecated-non-prototype"
real CALL(dot)(), CALL(nrm2)(), CALL(asum)();
void CALL(axpy)(), CALL(scal)(), CALL(copy)(), CALL(gemv)(), CALL(ger)(), CALL(symv)(),
    CALL(syr2)(), CALL(trmv)(), CALL(trsv)(), CALL(gemm)(), CALL(symm)(), CALL(syrk)(),
    CALL(syr2k)(), CALL(trmm)(), CALL(trsm)(), CALL(gesv)(), CALL(getrf)(), CALL(getrs)(),
    CALL(potrf)(), CALL(potrs)();
enum { ORDERS = 1, LAST = POTRS };
#else
#include <cblas.h>
#define CALL(name) NAME(cblas_, name, )
#define ORDER o->row_major ? CblasRowMajor : CblasColMajor,
#define BY(value) (value)
#define OPTION(value, letters, code) ((code) + (value))
#define HIDDEN(...)
enum { ORDERS = 2, LAST = TRSM };
#endif

#define TRANSA OPTION(o->transa, "NTc", CblasNoTrans)
#define TRANSB OPTION(o->transb, "ntC", CblasNoTrans)
#define SIDE OPTION(o->right, "LR", CblasLeft)
#define UPLO OPTION(o->lower, "Ul", CblasUpper)
#define DIAG OPTION(o->unit, "NU", CblasNonUnit)
#define M BY(o->m)
#define N BY(o->n)
#define K BY(o->k)
#define ALPHA BY(s[0])
#define BETA BY(s[1])
#define MATRIX(name) name, BY(ld)
#define VECTOR(name) name, BY(o->inc##name)

// s holds alpha and beta, and c gets the results. The inputs are changed afterwards.
static void apply(const struct options *o, real *s, real *a, real *b, real *c) {
  const int ld = LD;
  int pivots[LD] = {o->n > 1 ? 2 : 1, 3, 3, 4}, info = 0;
  // clang-format off
  switch (o->routine) {
  case DOT: c[0] = CALL(dot)(N, VECTOR(a), VECTOR(b)); break;
  case NRM2: c[0] = CALL(nrm2)(N, VECTOR(a)); break;
  case ASUM: c[0] = CALL(asum)(N, VECTOR(a)); break;
  case AXPY: CALL(axpy)(N, ALPHA, VECTOR(a), VECTOR(c)); break;
  case SCAL: CALL(scal)(N, ALPHA, VECTOR(c)); break;
  case COPY: CALL(copy)(N, VECTOR(a), VECTOR(c)); break;
  case GEMV: CALL(gemv)(ORDER TRANSA, M, N, ALPHA, MATRIX(a), VECTOR(b), BETA, VECTOR(c) HIDDEN(1L)); break;
  case GER: CALL(ger)(ORDER M, N, ALPHA, VECTOR(a), VECTOR(b), MATRIX(c)); break;
  case SYMV: CALL(symv)(ORDER UPLO, N, ALPHA, MATRIX(a), VECTOR(b), BETA, VECTOR(c) HIDDEN(1L)); break;
  case SYR2: CALL(syr2)(ORDER UPLO, N, ALPHA, VECTOR(a), VECTOR(b), MATRIX(c) HIDDEN(1L)); break;
  case TRMV: CALL(trmv)(ORDER UPLO, TRANSA, DIAG, N, MATRIX(a), VECTOR(c) HIDDEN(1L, 1L, 1L)); break;
  case TRSV: CALL(trsv)(ORDER UPLO, TRANSA, DIAG, N, MATRIX(a), VECTOR(c) HIDDEN(1L, 1L, 1L)); break;
  case GEMM: CALL(gemm)(ORDER TRANSA, TRANSB, M, N, K, ALPHA, MATRIX(a), MATRIX(b), BETA, MATRIX(c) HIDDEN(1L, 1L)); break;
  case SYMM: CALL(symm)(ORDER SIDE, UPLO, M, N, ALPHA, MATRIX(a), MATRIX(b), BETA, MATRIX(c) HIDDEN(1L, 1L)); break;
  case SYRK: CALL(syrk)(ORDER UPLO, TRANSA, N, K, ALPHA, MATRIX(a), BETA, MATRIX(c) HIDDEN(1L, 1L)); break;
  case SYR2K: CALL(syr2k)(ORDER UPLO, TRANSA, N, K, ALPHA, MATRIX(a), MATRIX(b), BETA, MATRIX(c) HIDDEN(1L, 1L)); break;
  case TRMM: CALL(trmm)(ORDER SIDE, UPLO, TRANSA, DIAG, M, N, ALPHA, MATRIX(a), MATRIX(c) HIDDEN(1L, 1L, 1L, 1L)); break;
  case TRSM: CALL(trsm)(ORDER SIDE, UPLO, TRANSA, DIAG, M, N, ALPHA, MATRIX(a), MATRIX(c) HIDDEN(1L, 1L, 1L, 1L)); break;
#ifdef FORTRAN
  case GESV: CALL(gesv)(N, K, MATRIX(a), pivots, MATRIX(c), &info); break;
  case GETRF: CALL(getrf)(M, N, MATRIX(a), pivots, &info); break;
  case GETRS: CALL(getrs)(TRANSA, N, K, MATRIX(a), pivots, MATRIX(c), &info HIDDEN(1L)); break;
  case POTRF: CALL(potrf)(UPLO, N, MATRIX(a), &info HIDDEN(1L)); break;
  case POTRS: CALL(potrs)(UPLO, N, K, MATRIX(a), MATRIX(c), &info HIDDEN(1L)); break;
#endif
  }
  // clang-format on
  int uses_factors = o->routine == GETRF || o->routine == POTRF || (o->routine == GESV && o->right);
  for (int i = 0; i < SIZE; ++i) {
    c[i] = c[i] / 2 + (uses_factors ? a[i] : 0);
    a[i] = b[i] = (real)i;
  }
  s[0] = s[1] = (real)(info + pivots[0]);
}

// The four operands in a row.
typedef struct {
  real at[4 * SIZE];
} state;
#define OPERAND(x, index) ((x) + (index) * SIZE)
#define OPERANDS(x) OPERAND(x, 0), OPERAND(x, 1), OPERAND(x, 2), OPERAND(x, 3)
// A constant operand is its own shadow.
#define DUP(index) enzyme_dup, OPERAND(x, index), OPERAND(active >> (index) & 1 ? dx : x, index)

static void tangent(const struct options *o, int active, real *x, real *dx) {
  __enzyme_fwddiff((void *)apply, enzyme_const, o, DUP(0), DUP(1), DUP(2), DUP(3));
}

static void gradient(const struct options *o, int active, real *x, real *dx) {
  __enzyme_autodiff((void *)apply, enzyme_const, o, DUP(0), DUP(1), DUP(2), DUP(3));
}

static state noise(int seed, int active) {
  state x;
  for (int i = 0; i < 4 * SIZE; ++i) {
    double value = sin(seed + 0.37 * i * i);
    x.at[i] = active >> i / SIZE & 1 ? (real)(0.3 * value + copysign(0.1, value)) : 0;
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

typedef double objective(const struct options *, state);

static double slope(objective *f, const struct options *o, const state *x, const state *direction) {
  double near = f(o, moved(*x, direction, step)) - f(o, moved(*x, direction, -step));
  double far = f(o, moved(*x, direction, 2 * step)) - f(o, moved(*x, direction, -2 * step));
  return (8 * near - far) / (12 * step);
}

static state weights;

static double weighted(const struct options *o, state x) {
  apply(o, OPERANDS(x.at));
  return inner(&x, &weights);
}

static void check_first_order(const struct options *o, int active, const state *at) {
  state direction = noise(2, active), x = *at, dx = direction;
  weights = noise(3, active);
  double expected = slope(weighted, o, at, &direction);
  tangent(o, active, x.at, dx.at);
  CHECK_NEAR(inner(&dx, &weights), expected, tolerance);
  x = *at, dx = weights;
  gradient(o, active, x.at, dx.at);
  CHECK_NEAR(inner(&dx, &direction), expected, tolerance);
}

#ifdef WIDE
// The first direction has all operands active.
#define LANES(index)                                                                               \
  enzyme_dup, OPERAND(x.at, index), OPERAND(dx[0].at, index),                                      \
      OPERAND(active >> (index) & 1 ? dx[1].at : x.at, index)

static void check_lanes(const struct options *o, int active, const state *at) {
  const state directions[2] = {noise(5, 15), noise(2, active)},
              seeds[2] = {noise(6, 15), noise(3, active)};
  state x = *at, tangents[2], dx[2] = {directions[0], directions[1]};
  __enzyme_fwddiff((void *)apply, enzyme_width, 2, enzyme_const, o, LANES(0), LANES(1), LANES(2),
                   LANES(3));
  tangents[0] = dx[0], tangents[1] = dx[1];
  x = *at, dx[0] = seeds[0], dx[1] = seeds[1];
  __enzyme_autodiff((void *)apply, enzyme_width, 2, enzyme_const, o, LANES(0), LANES(1), LANES(2),
                    LANES(3));
  for (int lane = 0; lane < 2; ++lane) {
    weights = seeds[lane];
    double expected = slope(weighted, o, at, &directions[lane]);
    CHECK_NEAR(inner(&tangents[lane], &weights), expected, tolerance);
    CHECK_NEAR(inner(&dx[lane], &directions[lane]), expected, tolerance);
  }
  CHECK_NEAR(inner(&x, &weights), weighted(o, *at), tolerance);
}
#endif

#ifdef SPLIT
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...), __enzyme_fwdsplit(void *, ...);
extern int enzyme_nofree;

#define UNSHADOWED(index) enzyme_dup, OPERAND(x.at, index), NULL
#define SHADOW(index) enzyme_dup, NULL, active >> (index) & 1 ? OPERAND(dx.at, index) : NULL

// The augmented primal has no shadows, and the derivative call no values.
static void check_halves(const struct options *o, int active, const state *at) {
  state direction = noise(2, active), x = *at, dx = direction;
  weights = noise(3, active);
  double expected = slope(weighted, o, at, &direction);
  void *tape = __enzyme_augmentfwd((void *)apply, enzyme_const, o, UNSHADOWED(0), UNSHADOWED(1),
                                   UNSHADOWED(2), UNSHADOWED(3));
  CHECK_NEAR(inner(&x, &weights), weighted(o, *at), tolerance);
  __enzyme_fwdsplit((void *)apply, enzyme_nofree, enzyme_const, o, SHADOW(0), SHADOW(1), SHADOW(2),
                    SHADOW(3), tape);
  CHECK_NEAR(inner(&dx, &weights), expected, tolerance);
  dx = weights;
  __enzyme_reverse((void *)apply, enzyme_const, o, SHADOW(0), SHADOW(1), SHADOW(2), SHADOW(3),
                   tape);
  CHECK_NEAR(inner(&dx, &direction), expected, tolerance);
}
#endif

#ifdef NESTED
static void whole_gradient(const struct options *o, real *x, real *dx) {
  __enzyme_autodiff((void *)apply, enzyme_const, o, OPERAND(x, 0), OPERAND(dx, 0), OPERAND(x, 1),
                    OPERAND(dx, 1), OPERAND(x, 2), OPERAND(dx, 2), OPERAND(x, 3), OPERAND(dx, 3));
}

static double weighted_gradient(const struct options *o, state x) {
  state dx = noise(3, 15);
  gradient(o, 15, x.at, dx.at);
  return inner(&dx, &weights);
}

static void check_second_order(const struct options *o, const state *at) {
  state direction = noise(2, 15), x = *at, dx = noise(3, 15), tx = direction, tdx = {0};
  weights = noise(4, 15);
  __enzyme_fwddiff((void *)whole_gradient, enzyme_const, o, x.at, tx.at, dx.at, tdx.at);
  CHECK_NEAR(inner(&tdx, &weights), slope(weighted_gradient, o, at, &direction), tolerance);
}
#endif

static void check(const struct options *o, int variant) {
  static const real alphas[] = {0.75F, 1, 0, -1.5F}, betas[] = {-0.5F, 0, 1, 1.25F, 0};
  int factors = o->routine == GESV || o->routine == GETRF, before = check_wrong;
  state x = noise(1, 15);
  x.at[0] = alphas[variant % 4];
  x.at[1] = betas[variant % 5];
  // A strong diagonal keeps solutions stable. A shifted one makes for pivots.
  for (int i = 0, order = o->m < o->n && o->routine == GETRF ? o->m : o->n; i < LD; ++i)
    OPERAND(x.at, 1)[(factors && i < order ? (i + 1) % order : i) + i * LD] += 2;
  for (int active = 8; active < 16; ++active)
    if ((active & 2) || !(factors || o->routine == POTRF))
      check_first_order(o, active, &x);
#ifdef WIDE
  check_lanes(o, variant % 2 ? 10 : 15, &x);
#endif
#ifdef SPLIT
  check_halves(o, variant % 2 ? 10 : 15, &x);
#endif
#ifdef NESTED
  check_second_order(o, &x);
#endif
  if (check_wrong > before && before < 10)
    fprintf(stderr, "in routine %d, variant %d\n", o->routine, variant);
}

static int next_digit(int *number, int base) {
  int digit = *number % base;
  *number /= base;
  return digit;
}

void openblas_set_num_threads(int);

int main(void) {
  openblas_set_num_threads(1);
  static const int shapes[][3] = {{3, 4, 2}, {4, 3, 1}, {1, 1, 3}, {2, 0, 1}, {0, 3, 0}};
  static const int strides[] = {1, 2, -1, -3};
  for (int routine = DOT; routine <= LAST; ++routine)
    for (int variant = 0; variant < ORDERS * 3 * 8 * 5; ++variant) {
      int rest = variant;
      struct options o = {routine};
      o.row_major = next_digit(&rest, ORDERS);
      o.transa = next_digit(&rest, 3);
      int bits = next_digit(&rest, 8);
      o.right = bits & 1, o.lower = bits >> 1 & 1, o.transb = bits % 3;
      o.unit = bits >> 2 && (routine == TRMV || routine == TRSV || routine >= TRMM);
      o.m = shapes[rest][0], o.n = shapes[rest][1], o.k = shapes[rest][2];
      o.inca = strides[bits % 4], o.incb = strides[(bits + o.transa) % 4];
      o.incc = strides[(bits / 2 + rest) % 4];
      if (bits == 7 && (routine == DOT || routine == AXPY || routine == COPY))
        o.inca = 0;
      if (o.k || routine != GESV)
        check(&o, variant / ORDERS + bits);
    }
  return check_done();
}
