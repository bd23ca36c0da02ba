// The functions of GSL that have rules, by every real argument.
// FLAGS: -lgsl -lgslcblas
// SLOW: it links most kernels, for two orders
#include <gsl/gsl_sf.h>

constexpr gsl_mode_t Full = GSL_PREC_DOUBLE;

/// The forms that end in `_e`, with one result that is written again and again.
static double through_results(double a, double b) {
  gsl_sf_result result = {a * b, a};
  double sum = result.val + result.err;
  sum += gsl_sf_gamma_inc_P_e(a, b, &result);
  sum *= result.val + result.err;
  for (int n = 0; n < 3; n++) {
    if (gsl_sf_bessel_Jn_e(n, a * result.val, &result) == 0)
      sum += result.val * result.val;
  }
  gsl_sf_ellint_F_e(a, 0.5, Full, &result);
  return sum * result.val;
}

#define ROWS(ROW)                                                                                  \
  ROW(gsl_sf_gamma(a) + gsl_sf_lngamma(b) + gsl_sf_gammainv(c), {1, 2, 0}, {-0.5, 1, -2})          \
  ROW(gsl_sf_poch(a, b) + gsl_sf_lnpoch(c, b), {1, 0, 1}, {2, 3, 30}, {-0.5, 2, 2})                \
  ROW(gsl_sf_psi(a) + gsl_sf_psi_1(b) + gsl_sf_psi_n(2, c), {1, 2, 3})                             \
  ROW(gsl_sf_gamma_inc(a, b), {1, 1}, {0, 0.5}, {-1, 0.5}, {-1.5, 3})                              \
  ROW(gsl_sf_gamma_inc_P(a, b) + 2 * gsl_sf_gamma_inc_Q(a, c), {1, 1, 3}, {4, 6, 2})               \
  ROW(gsl_sf_beta(a, b) + 2 * gsl_sf_lnbeta(a, b) + 3 * gsl_sf_beta_inc(a, b, c), {1, 1, 0.5},     \
      {2, 3, 0.75})                                                                                \
  ROW(gsl_sf_erf(a) + gsl_sf_erfc(b) + gsl_sf_log_erfc(c), {0, 0, 0}, {1, -1, 9})                  \
  ROW(gsl_sf_erf_Z(a) + gsl_sf_erf_Q(b) + gsl_sf_hazard(c), {0, 0, 0}, {1, -1, 9})                 \
  ROW(gsl_sf_dawson(a), {0}, {2}, {-12})                                                           \
  ROW(gsl_sf_bessel_J0(a) + gsl_sf_bessel_J1(b) + gsl_sf_bessel_Jn(-3, c), {0, 0, 0}, {1, -2, 3})  \
  ROW(gsl_sf_bessel_Y0(a) + gsl_sf_bessel_Y1(b) + gsl_sf_bessel_Yn(2, c), {1, 2, 3})               \
  ROW(gsl_sf_bessel_I0(a) + gsl_sf_bessel_I1(b) + gsl_sf_bessel_In(-3, c), {0, 0, 0}, {1, -2, -3}) \
  ROW(gsl_sf_bessel_K0(a) + gsl_sf_bessel_K1(b) + gsl_sf_bessel_Kn(2, c), {1, 2, 3})               \
  ROW(gsl_sf_bessel_Jnu(a, b) + 2 * gsl_sf_bessel_Ynu(a, b) + 3 * gsl_sf_bessel_Inu(a, b) +        \
          4 * gsl_sf_bessel_Knu(a, b),                                                             \
      {1, 2}, {2.5, 3})                                                                            \
  ROW(gsl_sf_bessel_I0_scaled(a) + gsl_sf_bessel_I1_scaled(b) + gsl_sf_bessel_In_scaled(3, c),     \
      {1, -2, 60})                                                                                 \
  ROW(gsl_sf_bessel_K0_scaled(a) + gsl_sf_bessel_K1_scaled(b) + gsl_sf_bessel_Kn_scaled(2, c),     \
      {1, 2, 60})                                                                                  \
  ROW(gsl_sf_bessel_Inu_scaled(a, b) + 2 * gsl_sf_bessel_Knu_scaled(a, b) +                        \
          3 * gsl_sf_bessel_lnKnu(a, b),                                                           \
      {1, 2}, {2.5, 3})                                                                            \
  ROW(gsl_sf_bessel_j0(a) + gsl_sf_bessel_j1(b) + gsl_sf_bessel_j2(c), {0, 0, 0}, {1, -2, 9})      \
  ROW(gsl_sf_bessel_y0(a) + gsl_sf_bessel_y1(b) + gsl_sf_bessel_y2(c), {1, 2, 3})                  \
  ROW(gsl_sf_bessel_jl(3, a) + gsl_sf_bessel_yl(3, b), {1, 4})                                     \
  ROW(gsl_sf_bessel_i0_scaled(a) + gsl_sf_bessel_i1_scaled(b) + gsl_sf_bessel_i2_scaled(c),        \
      {1, -2, 3})                                                                                  \
  ROW(gsl_sf_bessel_k0_scaled(a) + gsl_sf_bessel_k1_scaled(b) + gsl_sf_bessel_k2_scaled(c),        \
      {1, 2, 3})                                                                                   \
  ROW(gsl_sf_bessel_il_scaled(3, a) + gsl_sf_bessel_kl_scaled(3, b), {2, 4})                       \
  ROW(gsl_sf_airy_Ai(a, Full) + gsl_sf_airy_Bi(b, Full), {0, 0}, {2, -3})                          \
  ROW(gsl_sf_airy_Ai_deriv(a, Full) + gsl_sf_airy_Bi_deriv(b, Full), {0, 0}, {-3, 2})              \
  ROW(gsl_sf_legendre_P1(a) + gsl_sf_legendre_P2(b) + gsl_sf_legendre_P3(c), {0, 1, -1})           \
  ROW(gsl_sf_legendre_Pl(5, a) + gsl_sf_legendre_Plm(4, 1, b) + gsl_sf_legendre_sphPlm(4, 3, c),   \
      {0, 0, 0}, {0.5, -0.25, 0.75})                                                               \
  ROW(gsl_sf_legendre_Q0(a) + gsl_sf_legendre_Q1(b) + gsl_sf_legendre_Ql(4, c), {0, 0, 0},         \
      {2, 3, 1.5})                                                                                 \
  ROW(gsl_sf_laguerre_1(a, b) + 2 * gsl_sf_laguerre_2(a, b) + 3 * gsl_sf_laguerre_3(a, b) +        \
          4 * gsl_sf_laguerre_n(6, a, b),                                                          \
      {0, 0}, {1, 2})                                                                              \
  ROW(gsl_sf_hermite(4, a) + gsl_sf_hermite_prob(5, b), {0, 0}, {1, 2})                            \
  ROW(gsl_sf_ellint_Kcomp(a, Full) + gsl_sf_ellint_Ecomp(b, Full) + gsl_sf_ellint_Dcomp(c, Full),  \
      {0, 0, 0}, {0.5, 0.25, 0.75})                                                                \
  ROW(gsl_sf_ellint_F(a, b, Full) + 2 * gsl_sf_ellint_E(a, b, Full) +                              \
          3 * gsl_sf_ellint_D(a, b, Full),                                                         \
      {0, 0}, {1, 0.5}, {4, 0.25})                                                                 \
  ROW(gsl_sf_ellint_Pcomp(b, c, Full) + 2 * gsl_sf_ellint_P(a, b, c, Full), {1, 0, 0},             \
      {4, 0.5, 2})                                                                                 \
  ROW(gsl_sf_ellint_RF(a, b, c, Full) + 2 * gsl_sf_ellint_RD(a, b, c, Full), {1, 1, 1}, {1, 2, 3}) \
  ROW(gsl_sf_ellint_RC(a, b, Full) + 2 * gsl_sf_ellint_RJ(a, b, 2, c, Full), {1, 1, 1}, {1, 2, 3}) \
  ROW(gsl_sf_expint_Ei(a) + gsl_sf_expint_E1(b) + gsl_sf_expint_E2(c), {1, 2, 3}, {-1, -2, -1})    \
  ROW(gsl_sf_expint_En(3, a) + gsl_sf_Si(b) + gsl_sf_Ci(c), {0.5, 0, 1}, {2, 3, 4})                \
  ROW(gsl_sf_Shi(a) + gsl_sf_Chi(b), {0, 1}, {3, 2})                                               \
  ROW(gsl_sf_zeta(a) + gsl_sf_zetam1(b) + gsl_sf_hzeta(b, c), {0, 2, 1}, {-2, 3, 0.5})             \
  ROW(gsl_sf_lambert_W0(a) + gsl_sf_lambert_Wm1(b), {0, -0.25}, {3, -0.125})                       \
  ROW(gsl_sf_exp(a) + gsl_sf_expm1(b) + gsl_sf_exprel(c), {0, 0, 0}, {1, 2, 3})                    \
  ROW(gsl_sf_log(a) + gsl_sf_log_abs(b) + gsl_sf_log_1plusx(c), {1, -1, 0})                        \
  ROW(gsl_sf_log_1plusx_mx(a) + gsl_sf_sinc(b), {0, 0}, {1, 1})                                    \
  ROW(gsl_sf_sin(a) + gsl_sf_cos(b) + gsl_sf_hypot(b, c), {0, 0, 1}, {1, 2, 3})                    \
  ROW(through_results(a, b), {1, 1}, {2, 3})

#include "rows.h"

int main() {
  check_rows();
  return check_done();
}
