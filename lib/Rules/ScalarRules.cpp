// The table of scalar derivatives.
//
// A formula uses only operations that have rows, so it can be differentiated again, to any order.
// That shapes the handling of special points. `x == 0 ? 0 : f(x)` has the right value at zero but
// the slope of a constant, and its other arm still computes an infinity. The formulas therefore
// replace an *operand* at such a point, and keep the operation that carries the next derivative.

#include "Rules/ScalarRules.h"

#include "Rules/Models/Special/Selector.h"

#include "llvm/ADT/StringMap.h"

#include <cmath>
#include <limits>

using namespace llvm;

namespace kinase {
namespace formula {

static constexpr double Infinity = std::numeric_limits<double>::infinity();

static Slope over(Real Divisor) { return {Slope::Over, Divisor}; }
static Slope where(Condition C) { return {Slope::Where, C}; }

/// A divisor that gives zero where `X` would divide by zero.
static Real orInfinity(Real X) { return select(X == 0, Infinity, X); }

/// The slope of `fabs`, which is 1 at both zeros.
static Real sign(Real X) { return select(X < 0, -1, 1); }

/// 1 - x^2, without the cancellation near 1.
static Real oneMinusSquare(Real X) { return (1 - X) * (1 + X); }

/// a / (a^2 + b^2), scaled so that the squares neither overflow nor underflow.
static Real overSquaredNorm(Real A, Real B) {
  Real Scale = 1 / orInfinity(fabs(A) + fabs(B));
  Real U = A * Scale, V = B * Scale;
  return U * Scale / orInfinity(U * U + V * V);
}

/// Minus the quotient that left the remainder `R`. Rounding `X / Y` could be off by one.
static Real minusQuotient(Real X, Real Y, Real R) { return rint((R - X) / Y); }

/// 1 - r^2 for r = tanh x. Where that would cancel, 1 - |r| is e^(-2|x|) (1 + |r|).
static Real tanhSlope(Real X, Real R) {
  Condition IsLeft = X < 0;
  Real Size = select(IsLeft, -X, X), T = select(IsLeft, -R, R), Sum = 1 + T;
  return Sum * Sum * select(Size < 2, (1 - T) / Sum, exp(-2 * Size));
}

/// I0 - I1 / x, and near zero its series.
static Real slopeOfI1(Real X, Real R) {
  Condition IsSmall = fabs(X) < 1e-3;
  return select(IsSmall, 0.5 + X * X * (3.0 / 16 + X * X * (5.0 / 384)),
                call("cyl_bessel_i0", X) - R / select(IsSmall, 1, X));
}

/// The kernel of a special function, differentiated once more by an operand.
template <unsigned Operand> static Slope nextSpecial(const ScalarRule::Point &P) {
  return call("special", P.N + selector::stepBy(Operand), P.X, P.Y, P.Z, P.W);
}

/// Whether `fmax` or `fmin` returns its first operand. Ties go to the first and second.
static Condition isMax(Real X, Real Y) { return X >= Y || isNaN(Y); }
static Condition isMin(Real X, Real Y) { return X < Y || isNaN(Y); }
/// The same for `fmaximum` and `fminimum`, which return a NaN if they are given one.
static Condition isMaximum(Real X, Real Y) { return X >= Y || isNaN(X); }
static Condition isMinimum(Real X, Real Y) { return X < Y || isNaN(X); }
/// The same for the forms that compare magnitudes first.
static Condition isMaxMag(Real X, Real Y) {
  return fabs(X) > fabs(Y) || (fabs(X) == fabs(Y) && X >= Y) || isNaN(Y);
}
static Condition isMinMag(Real X, Real Y) {
  return fabs(X) < fabs(Y) || (fabs(X) == fabs(Y) && X < Y) || isNaN(Y);
}

/// x^k for k >= 1, by squaring.
static Real wholePower(Real X, unsigned K) {
  if (K == 1)
    return X;
  Real Root = wholePower(X, K / 2);
  return K % 2 ? Root * Root * X : Root * Root;
}

/// The slope of r = x^y without a second `pow`, if y is a constant that allows it. Above 1, r / x
/// will not do, because r underflows long before the slope does.
static std::optional<Slope> cheapPowerSlope(Real X, Real Y, Real R) {
  constexpr double LargestExpanded = 16;
  std::optional<double> Known = knownValue(Y);
  if (!Known || !std::isfinite(*Known) || *Known > LargestExpanded)
    return std::nullopt;
  double C = *Known;
  if (C == 0)
    return Y;
  if (C == 1)
    return Slope::One;
  if (C == 0.5)
    return over(R + R);
  if (C < 0)
    return Y * (R / X);
  if (C < 1)
    return Y * (select(R == 0 || R == Infinity, 1, R) / X);
  auto Whole = static_cast<unsigned>(C);
  if (C == Whole)
    return Y * wholePower(X, Whole - 1);
  if (C == Whole + 0.5)
    return Y * (Whole == 1 ? sqrt(X) : wholePower(X, Whole - 1) * sqrt(X));
  return std::nullopt;
}

/// y x^(y-1), which is 0 for x^0 at zero too.
static Slope powerSlope(Real X, Real Y, Real R) {
  if (std::optional<Slope> Cheap = cheapPowerSlope(X, Y, R))
    return *Cheap;
  if (knownValue(Y))
    return Y * pow(X, Y - 1);
  // Taking 1 from a small y would round it, and the power magnifies that.
  Condition Divides = fabs(Y) < 0.5 && 0 < fabs(X) && fabs(X) < Infinity;
  return Y * pow(X, select(Divides, Y, select(X == 0 && Y == 0, 0, Y - 1))) / select(Divides, X, 1);
}

static Slope wholePowerSlope(Real X, Integer N, Real R) {
  Real Y = real(N);
  if (std::optional<Slope> Cheap = cheapPowerSlope(X, Y, R))
    return *Cheap;
  return Y * call("powi", select(Y == 0, 1, X), N - 1);
}

/// n (1 + x)^(n-1), without rounding 1 + x.
static Real compoundSlope(Real X, Integer N) {
  return real(N) * call("compoundn", select(real(N) == 0, 0, X), N - 1);
}

/// x^y log x, which tends to 0 with x.
static Real exponentSlope(Real X, Real R) { return R * log(select(X == 0, 1, X)); }

/// The slope of a function that scales x by a power of two, or leaves zero alone.
static Real scaleFactor(Real X, Real R) { return select(X == 0, 1, R) / select(X == 0, 1, X); }

// A partial in terms of the members of `ScalarRule::Point`.
#define D(...)                                                                                     \
  [](const ScalarRule::Point &P) -> Slope {                                                        \
    [[maybe_unused]] const auto &[X, Y, Z, W, N, R] = P;                                           \
    return __VA_ARGS__;                                                                            \
  }

static Slope one(const ScalarRule::Point &) { return Slope::One; }
static Slope minusOne(const ScalarRule::Point &) { return Slope::MinusOne; }
static constexpr ScalarRule::Formula None = nullptr;

static constexpr unsigned Cheap = ScalarRule::Cheap;
static constexpr unsigned Builtin = ScalarRule::NotInLibm;
static constexpr unsigned Regular = ScalarRule::Expensive;
static constexpr unsigned Singular = ScalarRule::Expensive | ScalarRule::Singular;
static constexpr unsigned Runtime = Singular | Builtin | ScalarRule::InRuntime;
static constexpr unsigned CheapSingular = ScalarRule::Singular;

// clang-format off
static constexpr ScalarRule Rules[] = {
    // Arithmetic.
    {"fneg",         "f>f",   Builtin,  {minusOne}},
    {"fadd",         "ff>f",  Builtin,  {one, one}},
    {"fsub",         "ff>f",  Builtin,  {one, minusOne}},
    {"fmul",         "ff>f",  Builtin,  {D(Y), D(X)}},
    {"fdiv",         "ff>f",  Builtin,  {D(over(Y)), D(-R / Y)}},
    {"fma",          "fff>f", Cheap,    {D(Y), D(X), one}},
    {"fmuladd",      "fff>f", Builtin,  {D(Y), D(X), one}},
    {"fmod",         "ff>f",  Singular, {one, D(minusQuotient(X, Y, R))}},
    {"remainder",    "ff>f",  Singular, {one, D(minusQuotient(X, Y, R))}},
    {"remquo",       "ffp>f", Singular, {one, D(minusQuotient(X, Y, R))}},

    // Operations that return an operand, or its neighbour.
    {"graft",        "ff>f",  Builtin,  {None, one}},
    {"canonicalize", "f>f",   Builtin,  {one}},
    {"fence",        "f>f",   Builtin,  {one}},
    {"nextafter",    "fg>f",  Cheap,    {one}},
    {"nextup",       "f>f",   Cheap,    {one}},
    {"nextdown",     "f>f",   Cheap,    {one}},

    // Signs and choices.
    {"fabs",         "f>f",   Cheap,    {D(sign(X))}},
    {"copysign",     "ff>f",  Cheap,    {D(sign(X) * copysign(1, Y))}},
    {"fdim",         "ff>f",  Cheap,    {D(where(X > Y)), D(select(X > Y, -1, 0))}},
    {"fmax",         "ff>f",  Cheap,    {D(where(isMax(X, Y))), D(where(!isMax(X, Y)))}},
    {"fmin",         "ff>f",  Cheap,    {D(where(isMin(X, Y))), D(where(!isMin(X, Y)))}},
    {"fmaximum_num", "ff>f",  Cheap,    {D(where(isMax(X, Y))), D(where(!isMax(X, Y)))}},
    {"fminimum_num", "ff>f",  Cheap,    {D(where(isMin(X, Y))), D(where(!isMin(X, Y)))}},
    {"fmaximum",     "ff>f",  Cheap,    {D(where(isMaximum(X, Y))), D(where(!isMaximum(X, Y)))}},
    {"fminimum",     "ff>f",  Cheap,    {D(where(isMinimum(X, Y))), D(where(!isMinimum(X, Y)))}},
    {"fmaxmag",      "ff>f",  Cheap,    {D(where(isMaxMag(X, Y))), D(where(!isMaxMag(X, Y)))}},
    {"fminmag",      "ff>f",  Cheap,    {D(where(isMinMag(X, Y))), D(where(!isMinMag(X, Y)))}},

    // Powers and roots.
    {"sqrt",         "f>f",   Singular, {D(over(orInfinity(R + R)))}},
    {"rsqrt",        "f>f",   Singular, {D(-0.5 * R / X)}},
    {"cbrt",         "f>f",   Singular, {D(over(3 * R * R))}},
    {"rootn",        "fi>f",  Singular, {D(scaleFactor(X, R) /
                                           select(X == 0 && real(N) > 1, 0, real(N)))}},
    {"hypot",        "ff>f",  Regular,  {D(X / orInfinity(R)), D(Y / orInfinity(R))}},
    {"pow",          "ff>f",  Singular, {D(powerSlope(X, Y, R)), D(exponentSlope(X, R))}},
    {"powr",         "ff>f",  Singular, {D(powerSlope(X, Y, R)), D(exponentSlope(X, R))}},
    {"powi",         "fi>f",  Singular | Builtin, {D(wholePowerSlope(X, N, R))}},
    {"pown",         "fi>f",  Singular, {D(powerSlope(X, real(N), R))}},
    {"compoundn",    "fi>f",  Singular, {D(compoundSlope(X, N))}},

    // Exponentials and logarithms. For `expm1` and its kin, R + 1 would cancel.
    {"exp",          "f>f",   Singular, {D(R)}},
    {"exp2",         "f>f",   Singular, {D(Ln2 * R)}},
    {"exp10",        "f>f",   Singular, {D(Ln10 * R)}},
    {"expm1",        "f>f",   Singular, {D(exp(X))}},
    {"exp2m1",       "f>f",   Singular, {D(Ln2 * call("exp2", X))}},
    {"exp10m1",      "f>f",   Singular, {D(Ln10 * pow(10, X))}},
    {"log",          "f>f",   Singular, {D(over(X))}},
    {"log2",         "f>f",   Singular, {D(over(Ln2 * X))}},
    {"log10",        "f>f",   Singular, {D(over(Ln10 * X))}},
    {"log1p",        "f>f",   Singular, {D(over(1 + X))}},
    {"log2p1",       "f>f",   Singular, {D(over(Ln2 * (1 + X)))}},
    {"log10p1",      "f>f",   Singular, {D(over(Ln10 * (1 + X)))}},

    // Trigonometric functions.
    {"sin",          "f>f",   Regular,  {D(cos(X))}},
    {"cos",          "f>f",   Regular,  {D(-sin(X))}},
    {"tan",          "f>f",   Singular, {D(1 + R * R)}},
    {"asin",         "f>f",   Singular, {D(over(sqrt(oneMinusSquare(X))))}},
    {"acos",         "f>f",   Singular, {D(over(-sqrt(oneMinusSquare(X))))}},
    {"atan",         "f>f",   Regular,  {D(over(1 + X * X))}},
    {"atan2",        "ff>f",  Singular, {D(overSquaredNorm(Y, X)), D(-overSquaredNorm(X, Y))}},
    {"sinpi",        "f>f",   Regular,  {D(Pi * cosPi(X))}},
    {"cospi",        "f>f",   Regular,  {D(Pi * -sinPi(X))}},
    {"tanpi",        "f>f",   Singular, {D(Pi * (1 + R * R))}},
    {"asinpi",       "f>f",   Singular, {D(over(Pi * sqrt(oneMinusSquare(X))))}},
    {"acospi",       "f>f",   Singular, {D(over(Pi * -sqrt(oneMinusSquare(X))))}},
    {"atanpi",       "f>f",   Regular,  {D(over(Pi * (1 + X * X)))}},
    {"atan2pi",      "ff>f",  Singular, {D(overSquaredNorm(Y, X) / Pi),
                                         D(-overSquaredNorm(X, Y) / Pi)}},

    // Hyperbolic functions.
    {"sinh",         "f>f",   Singular, {D(cosh(X))}},
    {"cosh",         "f>f",   Singular, {D(sinh(X))}},
    {"tanh",         "f>f",   Regular,  {D(tanhSlope(X, R))}},
    {"asinh",        "f>f",   Regular,  {D(over(hypot(X, 1)))}},
    {"acosh",        "f>f",   Singular, {D(over(sqrt(X - 1) * sqrt(X + 1)))}},
    {"atanh",        "f>f",   Singular, {D(over(oneMinusSquare(X)))}},

    // Special functions. The usual J0 - J1 / x for the slope of J1 would fail at zero.
    {"erf",          "f>f",   Regular,  {D(TwoOverSqrtPi * exp(-X * X))}},
    {"erfc",         "f>f",   Regular,  {D(TwoOverSqrtPi * -exp(-X * X))}},
    {"tgamma",       "f>f",   Singular, {D(R * digamma(X))}},
    {"lgamma",       "f>f",   Singular, {D(digamma(X))}},
    {"lgamma_r",     "fp>f",  Singular, {D(digamma(X))}},
    {"polygamma",    "if>f",  Runtime,  {None, D(call("polygamma", N + 1, X))}},
    {"special",      "iffff>f", Runtime, {None, nextSpecial<0>, nextSpecial<1>, nextSpecial<2>,
                                          nextSpecial<3>}},
    {"cyl_bessel_i0", "f>f",  Regular,  {D(call("cyl_bessel_i1", X))}},
    {"cyl_bessel_i1", "f>f",  Regular,  {D(slopeOfI1(X, R))}},
    {"j0",           "f>f",   Regular,  {D(-call("j1", X))}},
    {"j1",           "f>f",   Regular,  {D(0.5 * (call("j0", X) -
                                                  call("jn", integerLike(X, 2), X)))}},
    {"jn",           "if>f",  Regular,  {None, D(0.5 * (call("jn", N - 1, X) -
                                                        call("jn", N + 1, X)))}},
    {"y0",           "f>f",   Singular, {D(-call("y1", X))}},
    {"y1",           "f>f",   Singular, {D(call("y0", X) - R / X)}},
    {"yn",           "if>f",  Singular, {None, D(call("yn", N - 1, X) - real(N) * R / X)}},

    // Parts of a number.
    {"ldexp",        "fi>f",  CheapSingular, {D(call("ldexp", constantLike(X, 1), N))}},
    {"scalbln",      "fi>f",  CheapSingular, {D(call("scalbln", constantLike(X, 1), N))}},
    {"scalb",        "ff>f",  CheapSingular, {D(call("exp2", floor(Y)))}},
    {"frexp",        "fp>f",  CheapSingular, {D(scaleFactor(X, R))}},
    {"significand",  "f>f",   CheapSingular, {D(scaleFactor(X, R))}},
    {"modf",         "fp>f",  Cheap,    {one}},

    // Piecewise constant functions.
    {"floor",        "f>f",   Cheap,    {}},
    {"ceil",         "f>f",   Cheap,    {}},
    {"trunc",        "f>f",   Cheap,    {}},
    {"round",        "f>f",   Cheap,    {}},
    {"roundeven",    "f>f",   Cheap,    {}},
    {"rint",         "f>f",   Cheap,    {}},
    {"nearbyint",    "f>f",   Cheap,    {}},
    {"logb",         "f>f",   Cheap,    {}},
    {"ilogb",        "f>i",   Cheap,    {}},
    {"llogb",        "f>i",   Cheap,    {}},
    {"lround",       "f>i",   Cheap,    {}},
    {"llround",      "f>i",   Cheap,    {}},
    {"lrint",        "f>i",   Cheap,    {}},
    {"llrint",       "f>i",   Cheap,    {}},
};
// clang-format on

#undef D

} // namespace formula

ArrayRef<ScalarRule> scalarRules() { return formula::Rules; }

ArrayRef<ScalarAlias> scalarAliases() {
  static constexpr ScalarAlias Aliases[] = {
      {"drem", "remainder"}, {"fmaximum_mag_num", "fmaxmag"}, {"fminimum_mag_num", "fminmag"},
      {"logp1", "log1p"},    {"nexttoward", "nextafter"},     {"pow10", "exp10"},
      {"scalbn", "ldexp"},
  };
  return Aliases;
}

const ScalarRule &scalarRule(StringRef Name) {
  static const StringMap<const ScalarRule *> ByName = [] {
    StringMap<const ScalarRule *> Map;
    for (const ScalarRule &Rule : scalarRules())
      Map[Rule.Name] = &Rule;
    return Map;
  }();
  return *ByName.at(Name);
}

Slope buildSlope(formula::Builder &B, const ScalarRule &Rule, unsigned Operand,
                 ArrayRef<formula::Builder::Handle> Operands, formula::Builder::Handle Result) {
  assert(dependsOn(Rule, Operand) && "the partial is zero");
  ScalarRule::Point P;
  formula::Real *Reals[] = {&P.X, &P.Y, &P.Z, &P.W};
  unsigned NumReals = 0;
  for (auto [Kind, Handle] : zip_equal(Rule.operands(), Operands)) {
    if (Kind == 'f')
      *Reals[NumReals++] = {{&B, Handle}};
    else if (Kind == 'i')
      P.N = {{&B, Handle}};
  }
  P.R = {{&B, Result}};
  return Rule.Partials[Operand](P);
}

} // namespace kinase
