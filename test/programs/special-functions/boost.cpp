// The functions of Boost.Math that have rules, by every real argument.
// SLOW: the library takes long to optimise
#include <boost/math/special_functions/acosh.hpp>
#include <boost/math/special_functions/airy.hpp>
#include <boost/math/special_functions/asinh.hpp>
#include <boost/math/special_functions/bessel_prime.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/ellint_3.hpp>
#include <boost/math/special_functions/ellint_d.hpp>
#include <boost/math/special_functions/expint.hpp>
#include <boost/math/special_functions/hermite.hpp>
#include <boost/math/special_functions/jacobi_zeta.hpp>
#include <boost/math/special_functions/laguerre.hpp>
#include <boost/math/special_functions/lambert_w.hpp>
#include <boost/math/special_functions/legendre.hpp>
#include <boost/math/special_functions/owens_t.hpp>
#include <boost/math/special_functions/sinhc.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <boost/math/special_functions/zeta.hpp>

namespace bm = boost::math;
using Fast = bm::policies::policy<bm::policies::promote_double<false>>;

static double both_ends(double a, double b, double p) {
  double y, x = bm::ibeta_inv(a, b, p, &y);
  return x * x + 3 * y + bm::ibetac_inv(a, b, p, static_cast<double *>(nullptr));
}

static double signed_lgamma(double x) {
  int sign;
  double value = bm::lgamma(x, &sign);
  return sign * value;
}

#define ROWS(ROW)                                                                                  \
  ROW(bm::tgamma(a) + bm::tgamma(b, Fast()) + bm::tgamma1pm1(c), {1, 2, 0}, {3, -1.5, 1})          \
  ROW(bm::lgamma(a) + signed_lgamma(b), {1, 2}, {2, -0.5})                                         \
  ROW(bm::digamma(a) + bm::trigamma(b) + bm::polygamma(2, c), {1, 2, 1}, {0.5, 1, 2})              \
  ROW(bm::tgamma_ratio(a, b) + bm::tgamma_delta_ratio(a, c), {1, 1, 0}, {3, 2, 1}, {30, 31, 0.5})  \
  ROW(bm::rising_factorial(a, 3) + bm::falling_factorial(b, 3), {2, 4}, {0.5, 2.5})                \
  ROW(bm::tgamma(a, b) + 2 * bm::tgamma_lower(a, c), {1, 1, 1}, {3, 5, 0.5}, {0.25, 0.5, 4})       \
  ROW(bm::gamma_p(a, b) + 2 * bm::gamma_q(a, c, Fast()), {1, 1, 3}, {2, 3, 2}, {0.5, 4, 1},        \
      {50, 48, 55})                                                                                \
  ROW(bm::gamma_p_derivative(a, b), {1, 1}, {2, 0.5}, {0.25, 2}, {30, 29})                         \
  ROW(bm::gamma_p_inv(a, b) + 2 * bm::gamma_q_inv(a, c), {1, 0.5, 0.25}, {4, 0.75, 0.5})           \
  ROW(bm::gamma_p_inva(a, b) + 2 * bm::gamma_q_inva(a, c), {2, 0.5, 0.25})                         \
  ROW(bm::beta(a, b) + bm::beta(b, 2, Fast()), {1, 1}, {2, 3})                                     \
  ROW(bm::beta(a, b, c) + 3 * bm::betac(a, b, c), {1, 1, 0.5}, {2, 3, 0.25})                       \
  ROW(bm::ibeta(a, b, c) + 3 * bm::ibetac(b, a, c), {1, 1, 0.5}, {2, 3, 0.75}, {0.5, 0.5, 0.25},   \
      {40, 30, 0.5})                                                                               \
  ROW(bm::ibeta_derivative(a, b, c), {1, 1, 0.5}, {2, 3, 0.75})                                    \
  ROW(both_ends(a, b, c), {1, 1, 0.5}, {2, 3, 0.25})                                               \
  ROW(bm::ibeta_inva(a, b, c) + 2 * bm::ibetac_inva(a, b, c), {2, 0.5, 0.25})                      \
  ROW(bm::ibeta_invb(a, b, c) + 2 * bm::ibetac_invb(a, b, c), {2, 0.5, 0.25})                      \
  ROW(bm::erf(a) + bm::erfc(b), {0, 0}, {1, -2})                                                   \
  ROW(bm::erf_inv(a) + bm::erfc_inv(b), {0, 1}, {0.5, 0.25})                                       \
  ROW(bm::owens_t(a, b), {0, 0}, {1, 1}, {0.5, 0}, {0, 2})                                         \
  ROW(bm::cyl_bessel_j(a, b) + 2 * bm::cyl_neumann(a, b), {0, 1}, {1, 2}, {-0.5, 3}, {-2, 9})      \
  ROW(bm::cyl_bessel_i(a, b) + 2 * bm::cyl_bessel_k(a, b), {0, 1}, {1, 2}, {-0.5, 3}, {-2, 1})     \
  ROW(bm::cyl_bessel_j(1, a) + bm::cyl_bessel_i(1, b), {0, 0}, {-1, -2})                           \
  ROW(bm::sph_bessel(2, a) + bm::sph_neumann(1, b), {1, 2})                                        \
  ROW(bm::cyl_bessel_j_prime(a, b) + 2 * bm::cyl_neumann_prime(a, b), {0, 1}, {1.5, 2})            \
  ROW(bm::cyl_bessel_i_prime(a, b) + 2 * bm::cyl_bessel_k_prime(a, b), {0, 1}, {1.5, 2})           \
  ROW(bm::airy_ai(a) + bm::airy_bi(b), {0, 0}, {-3, 2})                                            \
  ROW(bm::airy_ai_prime(a) + bm::airy_bi_prime(b), {0, 0}, {2, -3})                                \
  ROW(bm::legendre_p(3, a) + bm::legendre_p(-4, -1, b) + bm::legendre_q(2, c), {0, 0, 0},          \
      {0.5, 0.25, -0.5})                                                                           \
  ROW(bm::laguerre(3, a) + bm::laguerre(3, 2, b) + bm::hermite(3, c), {0, 0, 0}, {1, 2, 3})        \
  ROW(bm::ellint_1(a) + bm::ellint_2(b) + bm::ellint_d(c), {0, 0, 0}, {0.5, 0.25, 0.75})           \
  ROW(bm::ellint_1(a, b) + 2 * bm::ellint_2(a, b) + 3 * bm::ellint_d(a, b), {0, 0}, {0, 1},        \
      {0.5, M_PI / 2})                                                                             \
  ROW(bm::ellint_3(a, b) + 2 * bm::ellint_3(a, b, c), {0, 0, 1}, {0.5, 0.25, 2})                   \
  ROW(bm::ellint_rf(a, b, c) + 2 * bm::ellint_rd(a, b, c) + 3 * bm::ellint_rg(a, b, c), {1, 1, 1}, \
      {3, 2, 2})                                                                                   \
  ROW(bm::ellint_rc(a, c) + 2 * bm::ellint_rj(a, b, 2.0, c), {1, 1, 1}, {3, 2, -1})                \
  ROW(bm::jacobi_zeta(a, b), {0, 1}, {0.5, 0}, {0.5, 1})                                           \
  ROW(bm::expint(a) + bm::expint(2, b) + bm::zeta(c), {1, 1, 0}, {-1, 3, -2}, {2, 0.5, 3})         \
  ROW(bm::lambert_w0(a) + bm::lambert_wm1(b), {0, -0.25}, {3, -0.125})                             \
  ROW(bm::sinc_pi(a) + bm::sinhc_pi(b) + bm::log1pmx(c), {0, 0, 0}, {3, 1, 1})                     \
  ROW(bm::sin_pi(a) + bm::cos_pi(b), {0, 0}, {1, 0.5}, {-0.5, -1})                                 \
  ROW(bm::log1p(a) + bm::expm1(b) + bm::cbrt(c), {0, 0, 1})                                        \
  ROW(bm::powm1(a, b) + bm::hypot(a, c), {1, 0, 0}, {2, 1, 2})                                     \
  ROW(bm::asinh(a) + bm::acosh(b) + bm::atanh(c), {0, 2, 0})

#include "rows.h"

int main() {
  check_rows();
  return check_done();
}
