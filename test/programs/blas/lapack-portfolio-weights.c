// Minimum-variance weights from LAPACK's dgesv and a log-determinant from dpotrf.
// FLAGS: -lopenblas
#include "check.h"
#include <string.h>

void dgesv_(const int *n, const int *nrhs, double *a, const int *lda, int *pivots, double *b,
            const int *ldb, int *info);
void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info);

enum { ASSETS = 4 };

double portfolio_score(const double *volatility) {
  const int n = ASSETS, columns = 1;
  double covariance[ASSETS * ASSETS], factors[ASSETS * ASSETS], weights[ASSETS];
  int pivots[ASSETS], info;
  for (int i = 0; i < n; ++i) {
    weights[i] = 1;
    for (int j = 0; j < n; ++j)
      covariance[i + n * j] = volatility[i] * volatility[j] * pow(0.6, fabs((double)(i - j)));
  }
  memcpy(factors, covariance, sizeof factors);
  dgesv_(&n, &columns, factors, &n, pivots, weights, &n, &info);
  if (info != 0)
    return NAN;
  dpotrf_("L", &n, covariance, &n, &info);
  if (info != 0)
    return NAN;
  double total = 0, log_determinant = 0;
  for (int i = 0; i < n; ++i) {
    total += weights[i];
    log_determinant += 2 * log(covariance[i + n * i]);
  }
  return weights[0] / total + 0.1 * log_determinant;
}

int main(void) {
  double volatility[] = {0.15, 0.4, 0.25, 0.3}, gradient[ASSETS] = {0};
  __enzyme_autodiff((void *)portfolio_score, enzyme_dup, volatility, gradient);
  for (int i = 0; i < ASSETS; ++i)
    CHECK_FD(gradient[i], portfolio_score(volatility), volatility[i]);
  return check_done();
}
