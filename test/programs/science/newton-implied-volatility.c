// A damped Newton iteration run to convergence through a callback with a void pointer to its data.
#include "check.h"

typedef double (*Residual)(double x, double *slope, void *data);

static int newton(Residual residual, void *data, double *x) {
  for (int iteration = 0; iteration < 50; ++iteration) {
    double slope, value = residual(*x, &slope, data);
    double step = value / slope;
    *x -= fmax(-0.1, fmin(0.1, step));
    if (fabs(step) < 1e-13)
      return 0;
  }
  fprintf(stderr, "no convergence near %g\n", *x);
  return -1;
}

struct Quote {
  double price, forward, strike;
  int days;
};

static double pricing_error(double volatility, double *vega, void *data) {
  const struct Quote *q = data;
  double root_t = sqrt(q->days / 365.0), spread = volatility * root_t;
  double d = log(q->forward / q->strike) / spread + spread / 2;
  *vega = q->forward * root_t * exp(-d * d / 2) / sqrt(2 * M_PI);
  return (q->forward * erfc(-d / M_SQRT2) - q->strike * erfc((spread - d) / M_SQRT2)) / 2 -
         q->price;
}

double implied_volatility(struct Quote *q) {
  double volatility = 0.6;
  return newton(pricing_error, q, &volatility) == 0 ? volatility : NAN;
}

int main(void) {
  struct Quote q = {6.5, 100, 103, 200}, dq = {0}, direction = {.price = 1};
  __enzyme_autodiff((void *)implied_volatility, enzyme_dup, &q, &dq);
  CHECK_FD(dq.price, implied_volatility(&q), q.price);
  CHECK_FD(dq.forward, implied_volatility(&q), q.forward);
  CHECK_FD(dq.strike, implied_volatility(&q), q.strike);
  CHECK_FD(__enzyme_fwddiff((void *)implied_volatility, enzyme_dup, &q, &direction),
           implied_volatility(&q), q.price);
  return check_done();
}
