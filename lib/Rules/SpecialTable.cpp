// The models of special functions, library by library.

#include "Rules/Models/Special/Selector.h"
#include "Rules/SpecialFunctions.h"

using namespace llvm;

namespace kinase::formula::special {

enum class KernelIndex {
#define KERNEL(Name) Name, // NOLINT(readability-identifier-naming)
#include "Rules/Models/Special/Kernels.def"
};

struct Kernel {
  KernelIndex Index;

  Real operator()(Operand A, Operand B = 0.0, Operand C = 0.0, Operand D = 0.0) const {
    Builder &In = A.builderOr(B);
    Builder::Handle Selector = In.integer(selector::ofKernel(static_cast<unsigned>(Index)));
    return {{&In, In.apply("special", {Selector, A.in(In), B.in(In), C.in(In), D.in(In)})}};
  }
};

#define KERNEL(Name) constexpr Kernel Name{KernelIndex::Name}; // NOLINT
#include "Rules/Models/Special/Kernels.def"

/// The function with this value whose logarithm changes as `Log` does.
static Real fromLog(Real Value, Real Log) { return Value * exp(graft(0, Log)); }

static Real lgamma(Real X) { return call("lgamma", X); }
static Real erf(Real X) { return call("erf", X); }
static Real log1p(Real X) { return call("log1p", X); }
static Real betaValue(Real A, Real B) { return exp(logBeta(A, B)); }

/// (-1)^(m) times the function with the phase of Condon and Shortley.
static Real legendreWithoutPhase(Real L, Real M, Real X) {
  return alternate(M) * legendreP(L, M, X);
}

/// The complete elliptic integrals are half of those up to pi.
static Real complete(Kernel Integral, Real K) { return 0.5 * Integral(K, Pi); }
static Real completePi(Real K, Real N) { return 0.5 * ellipticPi(K, N, Pi); }

/// The slope of a Bessel function, from the neighbouring orders and the sign of each.
static Real besselSlope(Kernel F, Real Nu, Real X, double Below, double Above) {
  return 0.5 * Below * F(Nu - 1, X) + 0.5 * Above * F(Nu + 1, X);
}

/// The scaled spherical k. It is a multiple of 1/x and of K.
static Real scaledSphericalK(Operand L, Real X) {
  return sqrt(0.5 * (Pi / X)) * scaledK(constantLike(X, L) + 0.5, X);
}

static Real normalDensity(Real X) { return exp(-0.5 * X * X) / sqrt(2 * constantLike(X, Pi)); }
static Real normalTail(Real X) { return -0.5 * erf(X / sqrt(constantLike(X, 2))); }

static Real hermiteOfProbabilists(Real N, Real X) {
  return pow(2, -0.5 * N) * hermite(N, X / sqrt(constantLike(X, 2)));
}

// A model in terms of the members of `SpecialRule::Point`.
#define M(...)                                                                                     \
  [](const SpecialRule::Point &P) -> Real {                                                        \
    [[maybe_unused]] const auto &[A, B, C, D, R] = P;                                              \
    return __VA_ARGS__;                                                                            \
  }

// clang-format off
static constexpr SpecialRule Standard[] = {
    {"assoc_laguerre", 3, M(laguerre(A, B, C))},
    {"assoc_legendre", 3, M(legendreWithoutPhase(A, B, C))},
    {"beta",           2, M(fromLog(R, logBeta(A, B)))},
    {"comp_ellint_1",  1, M(complete(ellipticF, A))},
    {"comp_ellint_2",  1, M(complete(ellipticE, A))},
    {"comp_ellint_3",  2, M(completePi(A, B))},
    {"cyl_bessel_i",   2, M(besselI(A, B))},
    {"cyl_bessel_j",   2, M(besselJ(A, B))},
    {"cyl_bessel_k",   2, M(besselK(A, B))},
    {"cyl_neumann",    2, M(besselY(A, B))},
    {"ellint_1",       2, M(ellipticF(A, B))},
    {"ellint_2",       2, M(ellipticE(A, B))},
    {"ellint_3",       3, M(ellipticPi(A, B, C))},
    {"expint",         1, M(expintEi(A))},
    {"hermite",        2, M(hermite(A, B))},
    {"laguerre",       2, M(laguerre(A, 0, B))},
    {"legendre",       2, M(legendreP(A, 0, B))},
    {"riemann_zeta",   1, M(riemannZeta(A))},
    {"sph_bessel",     2, M(sphericalJ(A, B))},
    {"sph_legendre",   3, M(harmonicOfAngle(A, B, C))},
    {"sph_neumann",    2, M(sphericalY(A, B))},
};

static constexpr SpecialRule Boost[] = {
    // Gamma functions.
    {"tgamma",             1, M(fromLog(R, lgamma(A)))},
    {"tgamma1pm1",         1, M(fromLog(1 + R, lgamma(1 + A)))},
    {"lgamma",             1, M(lgamma(A))},
    {"digamma",            1, M(digamma(A))},
    {"trigamma",           1, M(polygamma(1, A))},
    {"polygamma",          2, M(polygamma(A, B))},
    {"tgamma_ratio",       2, M(fromLog(R, lgamma(A) - lgamma(B)))},
    {"tgamma_delta_ratio", 2, M(fromLog(R, -logRising(A, B)))},
    {"rising_factorial",   2, M(rising(A, B))},
    {"falling_factorial",  2, M(rising(A - (B - 1), B))},
    {"tgamma",             2, M(upperGamma(A, B))},
    {"tgamma_lower",       2, M(lowerGamma(A, B))},
    {"gamma_p",            2, M(gammaP(A, B))},
    {"gamma_q",            2, M(-gammaP(A, B))},
    {"gamma_p_derivative", 2, M(gammaDensity(A, B))},
    {"gamma_p_inv",        2, M(gammaPInverse(A, B, R))},
    {"gamma_q_inv",        2, M(gammaPInverse(A, -B, R))},
    {"gamma_p_inva",       2, M(gammaPShapeInverse(A, B, R))},
    {"gamma_q_inva",       2, M(gammaPShapeInverse(A, -B, R))},

    // Beta functions.
    {"beta",               2, M(fromLog(R, logBeta(A, B)))},
    {"beta",               3, M(betaValue(A, B) * betaI(A, B, C))},
    {"betac",              3, M(betaValue(A, B) * graft(R / betaValue(A, B), -betaI(A, B, C)))},
    {"ibeta",              3, M(betaI(A, B, C))},
    {"ibetac",             3, M(-betaI(A, B, C))},
    {"ibeta_derivative",   3, M(betaDensity(A, B, C))},
    {"ibeta_inv",          3, M(betaIInverse(A, B, C, R))},
    {"ibetac_inv",         3, M(betaIInverse(A, B, -C, R))},
    {"ibeta_inva",         3, M(betaIShapeInverse(A, B, C, R))},
    {"ibetac_inva",        3, M(betaIShapeInverse(A, B, -C, R))},
    {"ibeta_invb",         3, M(betaIShapeInverse(A, 1 - B, -C, R))},
    {"ibetac_invb",        3, M(betaIShapeInverse(A, 1 - B, C, R))},

    // Error functions, and Student's t, whose code has shortcuts of its own.
    {"erf",                1, M(erf(A))},
    {"erfc",               1, M(-erf(A))},
    {"erf_inv",            1, M(erfInverse(A, R))},
    {"erfc_inv",           1, M(erfInverse(-A, R))},
    {"owens_t",            2, M(owensT(A, B))},
    {"cdf",                2, M(student(A, B))},
    {"quantile",           2, M(studentInverse(A, B, R))},

    // Bessel functions.
    {"cyl_bessel_j",       2, M(besselJ(A, B))},
    {"cyl_neumann",        2, M(besselY(A, B))},
    {"cyl_bessel_i",       2, M(besselI(A, B))},
    {"cyl_bessel_k",       2, M(besselK(A, B))},
    {"sph_bessel",         2, M(sphericalJ(A, B))},
    {"sph_neumann",        2, M(sphericalY(A, B))},
    {"cyl_bessel_j_prime", 2, M(besselSlope(besselJ, A, B, 1, -1))},
    {"cyl_neumann_prime",  2, M(besselSlope(besselY, A, B, 1, -1))},
    {"cyl_bessel_i_prime", 2, M(besselSlope(besselI, A, B, 1, 1))},
    {"cyl_bessel_k_prime", 2, M(besselSlope(besselK, A, B, -1, -1))},
    {"airy_ai",            1, M(airyAi(0, A))},
    {"airy_bi",            1, M(airyBi(0, A))},
    {"airy_ai_prime",      1, M(airyAi(1, A))},
    {"airy_bi_prime",      1, M(airyBi(1, A))},

    // Polynomials.
    {"legendre_p",         2, M(legendreP(A, 0, B))},
    {"legendre_p",         3, M(legendreP(A, B, C))},
    {"legendre_q",         2, M(legendreQ(A, B))},
    {"laguerre",           2, M(laguerre(A, 0, B))},
    {"laguerre",           3, M(laguerre(A, B, C))},
    {"hermite",            2, M(hermite(A, B))},

    // Elliptic integrals.
    {"ellint_1",           1, M(complete(ellipticF, A))},
    {"ellint_2",           1, M(complete(ellipticE, A))},
    {"ellint_d",           1, M(complete(ellipticD, A))},
    {"ellint_3",           2, M(completePi(A, B))},
    {"ellint_1",           2, M(ellipticF(A, B))},
    {"ellint_2",           2, M(ellipticE(A, B))},
    {"ellint_d",           2, M(ellipticD(A, B))},
    {"ellint_3",           3, M(ellipticPi(A, B, C))},
    {"ellint_rc",          2, M(carlsonC(A, B))},
    {"ellint_rd",          3, M(carlsonD(A, B, C))},
    {"ellint_rf",          3, M(carlsonF(A, B, C))},
    {"ellint_rg",          3, M(carlsonG(A, B, C))},
    {"ellint_rj",          4, M(carlsonJ(A, B, C, D))},
    {"jacobi_zeta",        2, M(ellipticE(A, B) - ellipticF(A, B) * ellipticE(A, Pi) / ellipticF(A, Pi))},

    // Others.
    {"expint",             1, M(expintEi(A))},
    {"expint",             2, M(expintEn(A, B))},
    {"zeta",               1, M(riemannZeta(A))},
    {"lambert_w0",         1, M(lambertW(A, R))},
    {"lambert_wm1",        1, M(lambertW(A, R))},
    {"sinc_pi",            1, M(sinc(A))},
    {"sinhc_pi",           1, M(sinhc(A))},
    {"sin_pi",             1, M(sinPi(A))},
    {"cos_pi",             1, M(cosPi(A))},
    {"log1p",              1, M(log1p(A))},
    {"log1pmx",            1, M(log1pmx(A))},
    {"expm1",              1, M(exp(A))},
    {"powm1",              2, M(pow(A, B))},
    {"cbrt",               1, M(call("cbrt", A))},
    {"hypot",              2, M(hypot(A, B))},
    {"asinh",              1, M(call("asinh", A))},
    {"acosh",              1, M(call("acosh", A))},
    {"atanh",              1, M(call("atanh", A))},
};

/// Without `gsl_sf_`. A last argument that selects the precision is not counted.
static constexpr SpecialRule Gsl[] = {
    // Gamma and beta functions.
    {"gamma",             1, M(fromLog(R, lgamma(A)))},
    {"lngamma",           1, M(lgamma(A))},
    {"gammainv",          1, M(reciprocalGamma(A))},
    {"poch",              2, M(rising(A, B))},
    {"lnpoch",            2, M(logRising(A, B))},
    {"psi",               1, M(digamma(A))},
    {"psi_1",             1, M(polygamma(1, A))},
    {"psi_n",             2, M(polygamma(A, B))},
    {"gamma_inc",         2, M(upperGamma(A, B))},
    {"gamma_inc_P",       2, M(gammaP(A, B))},
    {"gamma_inc_Q",       2, M(-gammaP(A, B))},
    {"beta",              2, M(fromLog(R, logBeta(A, B)))},
    {"lnbeta",            2, M(logBeta(A, B))},
    {"beta_inc",          3, M(betaI(A, B, C))},

    // Error functions.
    {"erf",               1, M(erf(A))},
    {"erfc",              1, M(-erf(A))},
    {"log_erfc",          1, M(logErfc(A))},
    {"erf_Z",             1, M(normalDensity(A))},
    {"erf_Q",             1, M(normalTail(A))},
    {"hazard",            1, M(hazard(A))},
    {"dawson",            1, M(dawson(A, R))},

    // Cylindrical Bessel functions.
    {"bessel_J0",         1, M(besselJ(0, A))},
    {"bessel_J1",         1, M(besselJ(1, A))},
    {"bessel_Jn",         2, M(besselJ(A, B))},
    {"bessel_Jnu",        2, M(besselJ(A, B))},
    {"bessel_Y0",         1, M(besselY(0, A))},
    {"bessel_Y1",         1, M(besselY(1, A))},
    {"bessel_Yn",         2, M(besselY(A, B))},
    {"bessel_Ynu",        2, M(besselY(A, B))},
    {"bessel_I0",         1, M(besselI(0, A))},
    {"bessel_I1",         1, M(besselI(1, A))},
    {"bessel_In",         2, M(besselI(A, B))},
    {"bessel_Inu",        2, M(besselI(A, B))},
    {"bessel_K0",         1, M(besselK(0, A))},
    {"bessel_K1",         1, M(besselK(1, A))},
    {"bessel_Kn",         2, M(besselK(A, B))},
    {"bessel_Knu",        2, M(besselK(A, B))},
    {"bessel_I0_scaled",  1, M(scaledI(0, A))},
    {"bessel_I1_scaled",  1, M(scaledI(1, A))},
    {"bessel_In_scaled",  2, M(scaledI(A, B))},
    {"bessel_Inu_scaled", 2, M(scaledI(A, B))},
    {"bessel_K0_scaled",  1, M(scaledK(0, A))},
    {"bessel_K1_scaled",  1, M(scaledK(1, A))},
    {"bessel_Kn_scaled",  2, M(scaledK(A, B))},
    {"bessel_Knu_scaled", 2, M(scaledK(A, B))},
    {"bessel_lnKnu",      2, M(log(scaledK(A, B)) - B)},

    // Spherical Bessel functions, and Airy's.
    {"bessel_j0",         1, M(sphericalJ(0, A))},
    {"bessel_j1",         1, M(sphericalJ(1, A))},
    {"bessel_j2",         1, M(sphericalJ(2, A))},
    {"bessel_jl",         2, M(sphericalJ(A, B))},
    {"bessel_y0",         1, M(sphericalY(0, A))},
    {"bessel_y1",         1, M(sphericalY(1, A))},
    {"bessel_y2",         1, M(sphericalY(2, A))},
    {"bessel_yl",         2, M(sphericalY(A, B))},
    {"bessel_i0_scaled",  1, M(scaledSphericalI(0, A))},
    {"bessel_i1_scaled",  1, M(scaledSphericalI(1, A))},
    {"bessel_i2_scaled",  1, M(scaledSphericalI(2, A))},
    {"bessel_il_scaled",  2, M(scaledSphericalI(A, B))},
    {"bessel_k0_scaled",  1, M(scaledSphericalK(0, A))},
    {"bessel_k1_scaled",  1, M(scaledSphericalK(1, A))},
    {"bessel_k2_scaled",  1, M(scaledSphericalK(2, A))},
    {"bessel_kl_scaled",  2, M(scaledSphericalK(A, B))},
    {"airy_Ai",           1, M(airyAi(0, A))},
    {"airy_Bi",           1, M(airyBi(0, A))},
    {"airy_Ai_deriv",     1, M(airyAi(1, A))},
    {"airy_Bi_deriv",     1, M(airyBi(1, A))},

    // Polynomials.
    {"legendre_P1",       1, M(A)},
    {"legendre_P2",       1, M(legendreP(2, constantLike(A, 0), A))},
    {"legendre_P3",       1, M(legendreP(3, constantLike(A, 0), A))},
    {"legendre_Pl",       2, M(legendreP(A, 0, B))},
    {"legendre_Plm",      3, M(legendreP(A, B, C))},
    {"legendre_sphPlm",   3, M(harmonicOfCosine(A, B, C))},
    {"legendre_Q0",       1, M(legendreQ(0, A))},
    {"legendre_Q1",       1, M(legendreQ(1, A))},
    {"legendre_Ql",       2, M(legendreQ(A, B))},
    {"laguerre_1",        2, M(laguerre(1, A, B))},
    {"laguerre_2",        2, M(laguerre(2, A, B))},
    {"laguerre_3",        2, M(laguerre(3, A, B))},
    {"laguerre_n",        3, M(laguerre(A, B, C))},
    {"hermite",           2, M(hermite(A, B))},
    {"hermite_prob",      2, M(hermiteOfProbabilists(A, B))},

    // Elliptic integrals. The characteristic has the opposite sign.
    {"ellint_Kcomp",      1, M(complete(ellipticF, A))},
    {"ellint_Ecomp",      1, M(complete(ellipticE, A))},
    {"ellint_Dcomp",      1, M(complete(ellipticD, A))},
    {"ellint_Pcomp",      2, M(completePi(A, -B))},
    {"ellint_F",          2, M(ellipticF(B, A))},
    {"ellint_E",          2, M(ellipticE(B, A))},
    {"ellint_D",          2, M(ellipticD(B, A))},
    {"ellint_P",          3, M(ellipticPi(B, -C, A))},
    {"ellint_RC",         2, M(carlsonC(A, B))},
    {"ellint_RD",         3, M(carlsonD(A, B, C))},
    {"ellint_RF",         3, M(carlsonF(A, B, C))},
    {"ellint_RJ",         4, M(carlsonJ(A, B, C, D))},

    // Exponential integrals and zeta functions.
    {"expint_Ei",         1, M(expintEi(A))},
    {"expint_E1",         1, M(-expintEi(-A))},
    {"expint_E2",         1, M(expintEn(2, A))},
    {"expint_En",         2, M(expintEn(A, B))},
    {"Si",                1, M(sineIntegral(A))},
    {"Ci",                1, M(cosineIntegral(A))},
    {"Shi",               1, M(sinhIntegral(A))},
    {"Chi",               1, M(coshIntegral(A))},
    {"zeta",              1, M(riemannZeta(A))},
    {"zetam1",            1, M(riemannZeta(A))},
    {"hzeta",             2, M(hurwitzZeta(A, B))},

    // Elementary functions.
    {"lambert_W0",        1, M(lambertW(A, R))},
    {"lambert_Wm1",       1, M(lambertW(A, R))},
    {"exp",               1, M(exp(A))},
    {"expm1",             1, M(exp(A))},
    {"exprel",            1, M(exprel(A))},
    {"log",               1, M(log(A))},
    {"log_abs",           1, M(log(fabs(A)))},
    {"log_1plusx",        1, M(log1p(A))},
    {"log_1plusx_mx",     1, M(log1pmx(A))},
    {"sin",               1, M(sin(A))},
    {"cos",               1, M(cos(A))},
    {"sinc",              1, M(sinc(Pi * A))},
    {"hypot",             2, M(hypot(A, B))},
};
// clang-format on

#undef M

} // namespace kinase::formula::special

namespace kinase {

ArrayRef<SpecialRule> standardSpecialRules() { return formula::special::Standard; }
ArrayRef<SpecialRule> boostSpecialRules() { return formula::special::Boost; }
ArrayRef<SpecialRule> gslSpecialRules() { return formula::special::Gsl; }

} // namespace kinase
