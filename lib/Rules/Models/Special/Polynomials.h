// Orthogonal polynomials and Legendre's functions, by their recurrences in the degree.
#ifndef KINASE_RULES_MODELS_SPECIAL_POLYNOMIALS_H
#define KINASE_RULES_MODELS_SPECIAL_POLYNOMIALS_H

#include "Jet.h"

namespace {

/// Term `Last` of a sequence that is 0 before `First`, where it is `Start`. `Next(K, This, Before)`
/// gives the term after K.
template <class F> Jet recur(Real First, Real Last, Jet Start, F Next) {
  Jet Before, This = Last < First ? 0 : Start;
  for (Real K = First; K < Last; K++) {
    Jet After = Next(K, This, Before);
    Before = This;
    This = After;
  }
  return This;
}

Jet hermite(const Jet &N, const Jet &X) {
  return recur(0, N.value(), 1, [&](Real K, const Jet &This, const Jet &Before) {
    return 2 * (X * This - K * Before);
  });
}

Jet laguerre(const Jet &N, const Jet &A, const Jet &X) {
  return recur(0, N.value(), 1, [&](Real K, const Jet &This, const Jet &Before) {
    return ((2 * K + 1 + A - X) * This - (K + A) * Before) / (K + 1);
  });
}

/// (1 - x^2)^(m/2).
Jet sinePower(const Jet &X, Real M) { return M == 0 ? 1 : pow((1 - X) * (1 + X), M / 2); }

/// With the phase of Condon and Shortley.
Jet legendreP(const Jet &Degree, const Jet &Rank, const Jet &X) {
  Real L = fabs(Degree.value() + Real(0.5)) - Real(0.5), M = fabs(Rank.value()), Start = 1;
  for (Real K = 1; K <= M && M <= L; K++)
    Start *= Rank.value() > 0 ? 1 - 2 * K : (2 * K - 1) / ((L + K) * (L + 1 - K));
  Jet Polynomial = recur(M, L, Start, [&](Real K, const Jet &This, const Jet &Before) {
    return ((2 * K + 1) * X * This - (K + M) * Before) / (K + 1 - M);
  });
  return strongProduct(sinePower(X, M), Polynomial);
}

/// Outside [-1, 1] it decays with the degree, so its ratios are found from above.
Jet legendreQ(const Jet &Degree, const Jet &X) {
  Real L = Degree.value(), Size = fabs(X.value()), Decay = Size > 1 ? std::acosh(Size) : 0;
  Jet Small = Size > 1 ? 1 / X : X, First = (log1p(Small) - log1p(-Small)) / 2;
  if (L * Decay < 1)
    return recur(0, L, First, [&](Real K, const Jet &This, const Jet &Before) {
      return K == 0 ? X * This - 1 : ((2 * K + 1) * X * This - K * Before) / (K + 1);
    });
  Jet Ratio, Product = First;
  for (Real K = L + rint(2 + 30 / Decay); K > 0; K--) {
    Ratio = K / ((2 * K + 1) * X - (K + 1) * Ratio);
    Product = K <= L ? Product * Ratio : Product;
  }
  return Product;
}

/// A spherical harmonic at azimuth 0, over the m-th power of the sine.
Jet harmonicPolynomial(Real L, Real M, const Jet &Cos) {
  Real Square = (2 * M + 1) / (4 * Pi);
  for (Real K = 1; K <= M; K++)
    Square *= (2 * K - 1) / (2 * K);
  auto Weight = [&](Real K) { return sqrt((K * K - M * M) / (4 * K * K - 1)); };
  return recur(M, L, parity(M) * sqrt(Square), [&](Real K, const Jet &This, const Jet &Before) {
    return (Cos * This - Weight(K) * Before) / Weight(K + 1);
  });
}

Jet harmonicOfCosine(const Jet &L, const Jet &M, const Jet &X) {
  return strongProduct(sinePower(X, M.value()), harmonicPolynomial(L.value(), M.value(), X));
}

Jet harmonicOfAngle(const Jet &L, const Jet &M, const Jet &Theta) {
  Jet Sin = sin(Theta);
  return pow(Sin.value() < 0 ? -Sin : Sin, M) *
         harmonicPolynomial(L.value(), M.value(), cos(Theta));
}

} // namespace

#endif
