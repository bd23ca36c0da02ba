// The gamma and beta functions, their incomplete forms, and the inverses of those.
#ifndef KINASE_RULES_MODELS_SPECIAL_GAMMA_H
#define KINASE_RULES_MODELS_SPECIAL_GAMMA_H

#include "Jet.h"

extern "C" double kinase_polygamma(int, double);
extern "C" long double kinase_polygammal(int, long double);

namespace {

constexpr bool IsDouble = sizeof(Real) == sizeof(double);

/// B(2), B(4) and so on.
constexpr Real Bernoulli[] = {1.0L / 6,       -1.0L / 30,      1.0L / 42, -1.0L / 30,
                              5.0L / 66,      -691.0L / 2730,  7.0L / 6,  -3617.0L / 510,
                              43867.0L / 798, -174611.0L / 330};

Real psi(int N, Real X) { return IsDouble ? kinase_polygamma(N, X) : kinase_polygammal(N, X); }

Jet polygamma(const Jet &N, const Jet &X) {
  return compose(X, [&](int K) { return psi(static_cast<int>(N.value()) + K, X.value()); });
}

Jet changeOfLogGamma(const Jet &X) {
  return compose(X, [&](int K) { return K ? psi(K - 1, X.value()) : 0; });
}

Jet logGamma(const Jet &X) {
  int Sign; // The user's `signgam` stays as it is.
  Real Value = IsDouble ? lgamma_r(X.value(), &Sign) : lgammal_r(X.value(), &Sign);
  return Value + changeOfLogGamma(X);
}

Jet completeGamma(const Jet &X) { return std::tgamma(X.value()) * exp(changeOfLogGamma(X)); }

Jet reciprocalGamma(const Jet &X) {
  return X.value() > 0.5 ? exp(-logGamma(X)) : sinPi(X) * completeGamma(1 - X) / Pi;
}

/// 1 / Gamma(1 + x) = 1 + x^2 Even + x Odd, for |x| <= 1/2.
struct NearOne {
  Jet Even, Odd;
};
NearOne reciprocalGammaNearOne(const Jet &X) {
  static constexpr Real Taylor[][2] = {
      {5.772156649015328606065e-1L, -6.55878071520253881077e-1L},
      {-4.2002635034095235529e-2L, 1.665386113822914895017e-1L},
      {-4.219773455554433674821e-2L, -9.621971527876973562115e-3L},
      {7.218943246663099542395e-3L, -1.165167591859065112114e-3L},
      {-2.152416741149509728157e-4L, 1.280502823881161861532e-4L},
      {-2.013485478078823865569e-5L, -1.250493482142670657345e-6L},
      {1.133027231981695882374e-6L, -2.05633841697760710345e-7L},
      {6.116095104481415817862e-9L, 5.002007644469222930056e-9L},
      {-1.181274570487020144588e-9L, 1.043426711691100510492e-10L},
      {7.78226343990507125405e-12L, -3.696805618642205708188e-12L},
      {5.100370287454475979015e-13L, -2.058326053566506783222e-14L},
      {-5.34812253942301798237e-15L, 1.226778628238260790159e-15L},
  };
  NearOne Result;
  Jet Square = X * X;
  for (int K = sizeof Taylor / sizeof *Taylor; K-- > 0;)
    Result = {Result.Even * Square + Taylor[K][1], Result.Odd * Square + Taylor[K][0]};
  return Result;
}

constexpr Real StirlingFrom = 20;

/// log Gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2, for large x.
Jet stirlingError(const Jet &X) {
  Jet Inverse = 1 / X, Square = Inverse * Inverse, Sum;
  for (int K = 8; K > 0; K--)
    Sum = Sum * Square + Bernoulli[K - 1] / (2 * K * (2 * K - 1));
  return Sum * Inverse;
}

/// log |Gamma(x + n) / Gamma(x)|.
Jet logRising(const Jet &X, const Jet &N) {
  Jet End = X + N;
  if (X.value() < StirlingFrom || End.value() < StirlingFrom || N.value() > X.value())
    return logGamma(End) - logGamma(X);
  return X * log1pmx(N / X) - log1p(N / X) / 2 + N * log(End) + stirlingError(End) -
         stirlingError(X);
}

/// Gamma(x + n) / Gamma(x), which is a polynomial for a whole n >= 0.
Jet rising(const Jet &X, const Jet &N) {
  if (X.value() > 0 && X.value() + N.value() > 0)
    return exp(logRising(X, N));
  if (!N.isWholeConstant())
    return completeGamma(X + N) * reciprocalGamma(X);
  Jet Product = 1;
  for (Real K = 0; K < fabs(N.value()) && std::isfinite(Product.value()); K++)
    Product = Product * (N.value() > 0 ? X + K : X - (K + 1));
  return N.value() > 0 ? Product : 1 / Product;
}

Jet logBeta(const Jet &A, const Jet &B) {
  return A.value() < B.value() ? logGamma(A) - logRising(B, A) : logGamma(B) - logRising(A, B);
}

// The incomplete gamma functions.

/// x^n e^-x / n!, without the cancellation of large logarithms.
Jet poisson(const Jet &N, const Jet &X) {
  if (X.value() == Infinity)
    return 0;
  if (X.value() < 1)
    return strongProduct(pow(X, N), exp(-X - logGamma(N + 1)));
  if (N.value() < StirlingFrom || X.value() < N.value() / 2)
    return exp(N * log(X) - X - logGamma(N + 1));
  return exp(N * log1pmx((X - N) / N) - stirlingError(N)) / sqrt(2 * Pi * N);
}

Jet gammaDensity(const Jet &A, const Jet &X) {
  return A.value() < 0.5 ? poisson(A, X) * A / X : poisson(A - 1, X);
}

/// Whether `lowerRatio` converges faster than `upperRatio`.
bool isBeforePeak(const Jet &A, const Jet &X) { return X.value() < A.value() + 1; }

/// The lower incomplete gamma function over x^a e^-x / a.
Jet lowerRatio(const Jet &A, const Jet &X) {
  return seriesOfRatios([&](int K) { return X / (A + K); });
}

/// The upper one over x^a e^-x, by Legendre's continued fraction.
Jet upperRatio(const Jet &A, const Jet &X) {
  if (X.value() == Infinity)
    return 0;
  return continuedFraction([&](int K) { return K * (A - K); },
                           [&](int K) { return X - A + (2 * K + 1); });
}

Jet gammaP(const Jet &A, const Jet &X) {
  return isBeforePeak(A, X) ? strongProduct(poisson(A, X), lowerRatio(A, X))
                            : 1 - A * poisson(A, X) * upperRatio(A, X);
}

/// x^a e^-x.
Jet gammaIntegrand(const Jet &A, const Jet &X) {
  if (X.value() == Infinity)
    return 0;
  return X.value() < 1 ? strongProduct(pow(X, A), exp(-X)) : exp(A * log(X) - X);
}

Jet lowerGamma(const Jet &A, const Jet &X) {
  return isBeforePeak(A, X) ? strongProduct(gammaIntegrand(A, X), lowerRatio(A, X) / A)
                            : completeGamma(A) - gammaIntegrand(A, X) * upperRatio(A, X);
}

/// For |a| <= 1/2 and a small x. The poles of Gamma(a) and of x^a / a are cancelled by hand.
Jet upperGammaNearZero(const Jet &A, const Jet &X) {
  auto [Even, Odd] = reciprocalGammaNearOne(A);
  Jet Slope = Odd + A * Even, Log = log(X), Power = -1;
  Jet Tail = series([&](int K) { return (Power = -Power * X / (K + 1)) / (A + (K + 1)); });
  return exp(A * Log) * Tail - Slope / (1 + A * Slope) - Log * exprel(A * Log);
}

Jet upperGamma(const Jet &A, const Jet &X) {
  if (!isBeforePeak(A, X) && X.value() > 1)
    return gammaIntegrand(A, X) * upperRatio(A, X);
  if (A.value() > 0.5 || X.value() == 0)
    return completeGamma(A) - lowerGamma(A, X);
  Real Steps = -rint(A.value());
  Jet Result = upperGammaNearZero(A + Steps, X);
  while (Steps-- > 0 && std::isfinite(Result.value()))
    Result = (Result - gammaIntegrand(A + Steps, X)) / (A + Steps);
  return Result;
}

Jet gammaPInverse(const Jet &A, const Jet &P, const Jet &X) {
  return invert([](const Jet &A, const Jet &, const Jet &X) { return gammaP(A, X); }, A, 0, P, X);
}

Jet gammaPShapeInverse(const Jet &X, const Jet &P, const Jet &A) {
  return invert([](const Jet &X, const Jet &, const Jet &A) { return gammaP(A, X); }, X, 0, P, A);
}

// The incomplete beta function. Y is 1 - X.

Jet betaDensity(const Jet &A, const Jet &B, const Jet &X) {
  Real Scale = A.value() + B.value();
  Jet Product = strongProduct(gammaDensity(A, Scale * X), gammaDensity(B, Scale * (1 - X)));
  return strongProduct(Product, Scale / gammaDensity(A + B, Scale));
}

/// Whether `betaRatio` converges faster than it does for the complement.
bool isBeforePeak(const Jet &A, const Jet &B, const Jet &X) {
  return X.value() * (A.value() + B.value() + 2) < A.value() + 1;
}

/// The regularised function over x^a y^b / (a B(a, b)).
Jet betaRatio(const Jet &A, const Jet &B, const Jet &X) {
  auto Numerator = [&](int K) {
    int M = K / 2;
    return (K % 2 ? -(A + M) * (A + B + M) : M * (B - M)) * X / ((A + (K - 1)) * (A + K));
  };
  return continuedFraction(Numerator, [](int) { return Jet(1); });
}

Jet betaBeforePeak(const Jet &A, const Jet &B, const Jet &X, const Jet &Y) {
  Real Scale = A.value() + B.value();
  Jet Rest = poisson(B, Scale * Y) / poisson(A + B, Scale) * B / (A + B) * betaRatio(A, B, X);
  return strongProduct(poisson(A, Scale * X), Rest);
}

Jet regularisedBeta(const Jet &A, const Jet &B, const Jet &X, const Jet &Y) {
  return isBeforePeak(A, B, X) ? betaBeforePeak(A, B, X, Y) : 1 - betaBeforePeak(B, A, Y, X);
}

Jet betaI(const Jet &A, const Jet &B, const Jet &X) { return regularisedBeta(A, B, X, 1 - X); }

Jet betaIInverse(const Jet &A, const Jet &B, const Jet &P, const Jet &X) {
  return invert(betaI, A, B, P, X);
}

Jet betaIShapeInverse(const Jet &B, const Jet &X, const Jet &P, const Jet &A) {
  return invert([](const Jet &B, const Jet &X, const Jet &A) { return betaI(A, B, X); }, B, X, P,
                A);
}

/// The distribution function of Student's t. It is an incomplete beta function of t^2, whose square
/// root is taken by hand near zero.
Jet student(const Jet &Freedom, const Jet &T) {
  if (std::isinf(T.value()))
    return T.value() > 0;
  if (Freedom.value() > 1 / Epsilon)
    return integral(exp(-T * T / 2) / sqrt(2 * Pi), T);
  Jet Half = Freedom / 2, Sum = Freedom + T * T, X = T * T / Sum;
  if (isBeforePeak(0.5, Half, X))
    return 0.5 +
           T / sqrt(Sum) * exp(Half * log1p(-X) - logBeta(0.5, Half)) * betaRatio(0.5, Half, X);
  Jet Tail = betaBeforePeak(Half, 0.5, Freedom / Sum, X) / 2;
  return T.value() < 0 ? Tail : 1 - Tail;
}

Jet studentInverse(const Jet &Freedom, const Jet &P, const Jet &T) {
  return invert([](const Jet &N, const Jet &, const Jet &T) { return student(N, T); }, Freedom, 0,
                P, T);
}

} // namespace

#endif
