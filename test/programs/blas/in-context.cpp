// BLAS and LAPACK among containers, exceptions, aliases, failures and nested requests.
// FLAGS: -lopenblas
// LEVELS: O0
#include "check.h"
#include <cblas.h>
#include <stdexcept>
#include <vector>

extern "C" {
int dgesv_(const int &n, const int &columns, double *a, const int &lda, int *pivots, double *b,
           const int &ldb, int &info);
int dpotrf_(const char &uplo, const int &n, double *a, const int &lda, int &info);
int dscal_(const int &n, const double &alpha, double *x, const int &inc);
}

constexpr int N = 3;
using Vector = std::vector<double>;

// The operands of the call are gone before the reverse sweep needs them.
__attribute__((noinline)) double squaredNorm(const double *x) {
  double sines[N];
  for (int i = 0; i < N; ++i)
    sines[i] = sin(x[i]);
  Vector copy(sines, sines + N);
  return cblas_ddot(N, sines, 1, copy.data(), 1);
}

// The factorisation fails until the diagonal is large enough.
double jittered(const double *x) {
  for (double jitter = 0.01;; jitter *= 10)
    try {
      Vector a = {x[0] + jitter, x[1] + 1, 0, x[2] + jitter};
      int info = 0;
      dpotrf_('L', 2, a.data(), 2, info);
      if (info)
        throw std::domain_error("not positive definite");
      return a[0] * a[1] + a[3];
    } catch (const std::domain_error &) {
      continue;
    }
}

// A vector is added to itself and scaled by its own element, and a constant replaces a part of it.
double aliased(const double *x) {
  static const double constant = 0.5;
  double y[N] = {x[0], x[1], x[2]};
  cblas_daxpy(N, x[1], y, 1, y, 1);
  dscal_(N - 1, y[0], y + 1, 1);
  cblas_dcopy(1, &constant, 1, y, 1);
  return squaredNorm(y) + y[0] * y[cblas_idamax(N, y, 1)];
}

// The matrix has no shadow, and neither has the output that is never read.
double solved(const double *x, double *matrix, double *trace) {
  int pivots[N], info = 0;
  Vector b(x, x + N);
  dgesv_(N, 1, matrix, N, pivots, b.data(), N, info);
  cblas_dcopy(N, b.data(), 1, trace, 1);
  return cblas_dnrm2(N, b.data(), 1);
}

double solvedAfresh(const double *x, double *gradient = nullptr) {
  double matrix[] = {0.1, 2, 0.3, -1, 0.4, 0.2, 0.5, 0.1, 3}, trace[N];
  if (!gradient)
    return solved(x, matrix, trace);
  __enzyme_autodiff((void *)solved, x, gradient, enzyme_const, matrix, enzyme_const, trace);
  return 0;
}

double whole(const double *x) { return jittered(x) * aliased(x); }

// At x[0] = 1 a first derivative could skip the scaling. A second one must not.
double quartic(const double *x) {
  double y[] = {x[1], x[2]}, a[] = {x[0], x[1], x[2], 2};
  cblas_dgemv(CblasRowMajor, CblasNoTrans, 2, 2, x[2], a, 2, x, 1, x[0], y, 1);
  return cblas_ddot(2, y, 1, y, 1);
}

double firstSlope(const double *x) {
  double gradient[N] = {};
  __enzyme_autodiff((void *)quartic, x, gradient);
  return gradient[1];
}

double firstTangent(const double *x) {
  double direction[N] = {0, 1, 0};
  return __enzyme_fwddiff<double>((void *)quartic, x, direction);
}

// The augmented primal has to keep the operands, as the caller may change them before the adjoint.
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

void product(const double *x, double *y) { *y = cblas_ddot(N - 1, x, 1, x + 1, 1); }

void checkHalves() {
  double x[N] = {2, 3, 5}, gradient[N] = {}, y = 0, seed = 1;
  void *tape = __enzyme_augmentfwd((void *)product, x, gradient, &y, &seed);
  x[0] = x[2] = 0;
  __enzyme_reverse((void *)product, x, gradient, &y, &seed, tape);
  CHECK_EQ(gradient[1], 7);
}

// Large enough for calls to share their copies, which a second derivative must not let them.
double large(const double *x) {
  constexpr int Long = 300;
  Vector y(Long);
  for (int i = 0; i < Long; ++i)
    y[i] = x[i % N] / 10;
  double first = cblas_ddot(Long, y.data(), 1, y.data(), 1);
  y[0] += first - x[0];
  return first * cblas_ddot(Long, y.data(), 1, y.data(), 1);
}

double largeSlope(const double *x) {
  double gradient[N] = {};
  __enzyme_autodiff((void *)large, x, gradient);
  return gradient[1];
}

int main() {
  openblas_set_num_threads(1);
  double x[N] = {1, 0.7, -0.4}, gradient[N] = {}, ofSolution[N] = {}, row[N] = {}, column[N] = {};
  __enzyme_autodiff((void *)whole, x, gradient);
  solvedAfresh(x, ofSolution);
  __enzyme_autodiff((void *)firstSlope, x, row);
  __enzyme_autodiff((void *)firstTangent, x, column);
  for (int i = 0; i < N; ++i) {
    double direction[N] = {};
    direction[i] = 1;
    CHECK_FD(gradient[i], whole(x), x[i]);
    CHECK_FD(__enzyme_fwddiff<double>((void *)whole, x, direction), whole(x), x[i]);
    CHECK_FD(ofSolution[i], solvedAfresh(x), x[i]);
    CHECK_FD(row[i], firstSlope(x), x[i]);
    CHECK_FD(column[i], firstSlope(x), x[i]);
  }
  CHECK_FD(firstSlope(x), quartic(x), x[1]);
  double direction[N] = {1};
  CHECK_FD(largeSlope(x), large(x), x[1]);
  CHECK_FD(__enzyme_fwddiff<double>((void *)largeSlope, x, direction), largeSlope(x), x[0]);
  checkHalves();
  return check_done();
}
