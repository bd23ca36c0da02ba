// The polygamma functions: the derivatives of lgamma, which libm lacks. This file is compiled for
// double and, with LONG_DOUBLE defined, for long double.
//
// The n-th is (-1)^(n+1) n! Z(x), where Z(x) is the sum of (x + k)^-(n+1) over k >= 0; for n = 0,
// less its infinite constant. The error is a few units in the last place of the largest term, so it
// is absolute and not relative near the functions' zeros.

#include <tgmath.h>

#ifdef LONG_DOUBLE
typedef long double Real;
#define POLYGAMMA kinase_polygammal
enum { AsymptoticFrom = 14 };
#else
typedef double Real;
#define POLYGAMMA kinase_polygamma
enum { AsymptoticFrom = 8 };
#endif

/// B(2k) / (2k)! for k from 1, where B are the Bernoulli numbers.
static const Real EulerMaclaurin[] = {
    1.0L / 12,
    -1.0L / 720,
    1.0L / 30240,
    -1.0L / 1209600,
    1.0L / 47900160,
    -691.0L / 1307674368000,
    1.0L / 74724249600,
    -3617.0L / 10670622842880000,
    43867.0L / 5109094217170944000,
    -174611.0L / 802857662698291200000.0L,
};

static Real power(Real x, int n) {
  Real product = 1;
  for (; n > 0; n--)
    product *= x;
  return product;
}

/// Z(x) for large x, by the Euler-Maclaurin formula.
static Real tail(int n, Real x) {
  Real inverse = 1 / x, square = inverse * inverse;
  Real correction = 0, factor = (n + 1) * square;
  for (int k = 0; k < (int)(sizeof EulerMaclaurin / sizeof(Real)); k++) {
    correction += EulerMaclaurin[k] * factor;
    factor *= (Real)(n + 2 * k + 2) * (n + 2 * k + 3) * square;
  }
  correction += inverse / 2;
  return n == 0 ? correction - log(x) : (correction + (Real)1 / n) / power(x, n);
}

/// Z(x) for x >= 0, adding the smallest terms first.
static Real series(int n, Real x) {
  Real start = AsymptoticFrom + 2 * n;
  int terms = x < start ? (int)(start - x) + 1 : 0;
  Real sum = tail(n, x + terms);
  while (terms-- > 0)
    sum += 1 / power(x + terms, n + 1);
  return sum;
}

/// Z(x) for x < 0. The sum over all whole k is Z(x) + (-1)^(n+1) Z(1 - x), and it has period 1.
static Real reflected(int n, Real x) {
  if (x == floor(x))
    return n % 2 ? INFINITY : NAN;
  Real sign = n % 2 ? 1 : -1;
  Real whole_sum = series(n, x - floor(x)) + sign * series(n, ceil(x) - x);
  return whole_sum - sign * series(n, 1 - x);
}

Real POLYGAMMA(int n, Real x) {
  Real scale = -1;
  for (int k = 1; k <= n; k++)
    scale *= -k;
  return scale * (x < 0 ? reflected(n, x) : series(n, x));
}
