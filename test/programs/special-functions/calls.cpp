// The ways to reach a special function: in each precision, at the ends of its domain, through
// pointers, in loops, in handlers, in split mode, to fourth order, and past a rule of the user's.
// FLAGS: -lgsl -lgslcblas
#include "check.h"

#include <cmath>
#include <gsl/gsl_sf.h>
#include <stdexcept>

void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

template <class T> static T bessel(T x) { return std::cyl_bessel_j(T(2.5), x); }
template <class T> static T order(T nu) { return std::cyl_bessel_k(nu, T(3)); }

template <class T> static void check_precision(double tolerance) {
  long double x = 3, want = (std::cyl_bessel_jl(1.5, x) - std::cyl_bessel_jl(3.5, x)) / 2;
  CHECK_NEAR((__enzyme_autodiff<T>((void *)bessel<T>, T(x)) - want) / tolerance, 0, 1);
  // The slope by the order at 1 is K_0(x) / x.
  want = std::cyl_bessel_kl(0, x) / x;
  CHECK_NEAR((__enzyme_fwddiff<T>((void *)order<T>, T(1), T(1)) - want) / tolerance, 0, 1);
}

static double at_ends(double x) {
  return std::laguerre(3, x) + std::assoc_legendre(3, 2, 1 - x) + gsl_sf_gamma_inc_P(1, x) +
         gsl_sf_beta_inc(1, 4, x) + gsl_sf_expint_En(3, x) + std::sph_legendre(1, 1, x);
}

static double (*volatile chosen)(double) = gsl_sf_bessel_I0;
static double indirect(double x) { return chosen(x); }

static void transform(double *x, int n) {
  for (int i = 1; i < n; i++)
    x[i] *= std::legendre(i, x[i - 1]);
}

static double guarded(double x) {
  try {
    return std::cyl_bessel_i(1, x);
  } catch (const std::domain_error &) {
    return 3 * x;
  }
}

template <int Order> static double derivative(double x) {
  if constexpr (Order == 0)
    return gsl_sf_gamma_inc_Q(3, x);
  else if constexpr (Order % 2)
    return __enzyme_autodiff<double>((void *)derivative<Order - 1>, x);
  else
    return __enzyme_fwddiff<double>((void *)derivative<Order - 1>, x, 1.0);
}

struct Dual {
  double value, tangent;
};
static Dual own_rule(double x, double dx) { return {gsl_sf_dawson(x), 7 * dx}; }
void *__enzyme_register_derivative_dawson[] = {(void *)gsl_sf_dawson, (void *)own_rule};
static double overruled(double x) { return gsl_sf_dawson(x); }

int main() {
  check_precision<float>(1e-7);
  check_precision<double>(1e-15);
  check_precision<long double>(sizeof(long double) > 8 ? 1e-18 : 1e-15);

  double at_zero = -3 + 30 + 1 + 4 - 1 - sqrt(3 / (8 * M_PI));
  CHECK_EQ(__enzyme_autodiff<double>((void *)at_ends, 0.0), at_zero);
  CHECK_EQ(__enzyme_fwddiff<double>((void *)at_ends, 0.0, 1.0), at_zero);

  CHECK_EQ(__enzyme_autodiff<double>((void *)indirect, 2.0), gsl_sf_bessel_I1(2));
  CHECK_EQ(__enzyme_autodiff<double>((void *)gsl_sf_bessel_J0, 2.0), -gsl_sf_bessel_J1(2));
  CHECK_EQ(__enzyme_fwddiff<double>((void *)std::sph_bessel<double>, 1, 0.0, 1.0), 1.0 / 3);

  // The last element becomes x2 (3 (x0 x1)^2 - 1) / 2.
  double x[] = {1, 1, 2}, dx[] = {0, 0, 1};
  void *tape = __enzyme_augmentfwd((void *)transform, x, dx, 3);
  __enzyme_reverse((void *)transform, x, dx, 3, tape);
  CHECK_EQ(dx[0], 6);
  CHECK_EQ(dx[2], 1);

  CHECK_EQ(__enzyme_autodiff<double>((void *)guarded, 0.0), 0.5);
  CHECK_EQ(__enzyme_autodiff<double>((void *)guarded, -1.0), 3);

  // The slope is -x^2 e^-x / 2.
  CHECK_EQ(derivative<4>(0), 3);
  CHECK_EQ(derivative<4>(5), (25 - 30 + 6) * exp(-5) / 2);

  CHECK_EQ(__enzyme_fwddiff<double>((void *)overruled, 1.0, 1.0), 7);
  return check_done();
}
