// Functions that are defined by integrals, differential equations and Dirichlet series.
#ifndef KINASE_RULES_MODELS_SPECIAL_INTEGRALS_H
#define KINASE_RULES_MODELS_SPECIAL_INTEGRALS_H

#include "Gamma.h"

namespace {

// The first few give only their change, and not their value.

Jet expintEi(const Jet &X) { return integral(exp(X) / X, X); }
Jet sineIntegral(const Jet &X) { return integral(sinc(X), X); }
Jet cosineIntegral(const Jet &X) { return integral(cos(X) / X, X); }
Jet sinhIntegral(const Jet &X) { return integral(sinhc(X), X); }
Jet coshIntegral(const Jet &X) { return integral(cosh(X) / X, X); }

Jet owensT(const Jet &H, const Jet &A) {
  Jet Z = A * H / sqrt(Real(2)), Width = 1 + A * A;
  Jet Erf = std::erf(Z.value()) + integral(2 / sqrt(Pi) * exp(-Z * Z), Z);
  return integral(-exp(-H * H / 2) * Erf / sqrt(8 * Pi), H) +
         integral(exp(-H * H * Width / 2) / (2 * Pi * Width), A);
}

/// The real part of E_n(x), for a whole n of either sign.
Real exponentialIntegral(Real N, Real X) {
  if (X == 0)
    return N > 1 ? 1 / (N - 1) : Infinity;
  if (N > 0 && X > 1)
    return exp(-X) * upperRatio(1 - N, X).value();
  Real Decay = exp(-X), Result = Decay / X;
  for (Real K = -1; K >= N; K--)
    Result = (Decay - K * Result) / X;
  if (N > 0) {
    constexpr Real Euler = 0.577215664901532860606512090082402431L;
    Jet Sum = seriesOfRatios([&](int K) { return Jet(-X * K / (Real(K + 1) * (K + 1))); });
    Result = X * Sum.value() - Euler - log(fabs(X));
  }
  for (Real K = 1; K < N; K++)
    Result = (Decay - X * Result) / K;
  return Result;
}

Jet expintEn(const Jet &N, const Jet &X) {
  return compose(X,
                 [&](int K) { return parity(K) * exponentialIntegral(N.value() - K, X.value()); });
}

Jet erfInverse(const Jet &P, const Jet &Value) {
  return solve(P, Value, [](const Jet &Y) { return sqrt(Pi) / 2 * exp(Y * Y); });
}

/// The density of the normal distribution over its upper tail. Far out, the differential equation
/// would cancel.
Jet hazard(const Jet &X) {
  if (X.value() > 2)
    return 2 / (X * upperRatio(0.5, X * X / 2));
  Real Value =
      sqrt(2 / Pi) * exp(-X.value() * X.value() / 2) / std::erfc(X.value() / sqrt(Real(2)));
  return solve(X, Value, [&](const Jet &Y) { return Y * (Y - X); });
}

Jet logErfc(const Jet &X) { return integral(-sqrt(Real(2)) * hazard(sqrt(Real(2)) * X), X); }

Jet dawson(const Jet &X, const Jet &Value) {
  if (fabs(X.value()) < 10)
    return solve(X, Value, [&](const Jet &Y) { return 1 - 2 * X * Y; });
  return seriesOfRatios([&](int K) { return Real(K - 0.5) / X / X; }) / (2 * X);
}

Jet lambertW(const Jet &X, const Jet &Value) {
  return solve(X, Value, [&](const Jet &Y) { return 1 / (exp(Y) + X); });
}

/// By the Euler-Maclaurin formula, for an s that is not far below zero.
Jet hurwitzZeta(const Jet &S, const Jet &Q) {
  constexpr int Summed = IsDouble ? 12 : 18;
  Jet End = Q + Summed, Sum = End / (S - 1) + 0.5, Factor = S / End / 2;
  Real K = 2;
  for (Real Number : Bernoulli) {
    Sum += Number * Factor;
    Factor = Factor * (S + (K - 1)) * (S + K) / ((K + 1) * (K + 2) * End * End);
    K += 2;
  }
  Sum = strongProduct(Sum, exp(-S * log(End)));
  for (int Term = Summed; Term-- > 0;)
    Sum += exp(-S * log(Q + Term));
  return Sum;
}

Jet riemannZeta(const Jet &S) {
  if (S.value() > -0.5)
    return hurwitzZeta(S, 1);
  return sinPi(S / 2) * exp(S * log(2 * Pi) + logGamma(1 - S)) * hurwitzZeta(1 - S, 1) / Pi;
}

} // namespace

#endif
