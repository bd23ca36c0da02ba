// Elliptic integrals, by Carlson's duplication theorem.
//
// The symmetric integrals are computed from the square roots of their arguments. One of those is a
// cosine in Legendre's forms, and the root of its square would not be smooth at a right angle.
#ifndef KINASE_RULES_MODELS_SPECIAL_ELLIPTIC_H
#define KINASE_RULES_MODELS_SPECIAL_ELLIPTIC_H

#include "Jet.h"

namespace {

struct Roots {
  Jet X, Y, Z;

  Jet lambda() const { return X * Y + Y * Z + Z * X; }
  Roots duplicated() const {
    Jet XY = X + Y, YZ = Y + Z, ZX = Z + X;
    return {sqrt(ZX * XY) / 2, sqrt(XY * YZ) / 2, sqrt(YZ * ZX) / 2};
  }

  /// Whether a Taylor polynomial of degree 5 will do, for its derivatives too.
  bool areCloseTo(const Jet &Root) const {
    Real Limit = pow(Epsilon, Real(1) / (6 - Order)) / 4 * Root.value();
    auto IsFar = [&](const Jet &Other) { return fabs(Other.value() - Root.value()) > Limit; };
    return !IsFar(X) && !IsFar(Y) && !IsFar(Z);
  }
};

/// The arguments of an integral that diverges never meet.
constexpr int MostDuplications = 1200;

Jet symmetricF(Roots R) {
  for (int Step = 0; Step < MostDuplications && !R.areCloseTo(R.Z); Step++)
    R = R.duplicated();
  Jet Mean = (R.X * R.X + R.Y * R.Y + R.Z * R.Z) / 3;
  Jet X = 1 - R.X * R.X / Mean, Y = 1 - R.Y * R.Y / Mean, Z = -(X + Y);
  Jet E2 = X * Y - Z * Z, E3 = X * Y * Z;
  return (1 - E2 / 10 + E3 / 14 + E2 * E2 / 24 - 3 * E2 * E3 / 44) / sqrt(Mean);
}

/// The integral of the third kind, where its arguments are close.
Jet thirdKindSeries(const Roots &R, const Jet &RootP) {
  Jet Mean = (R.X * R.X + R.Y * R.Y + R.Z * R.Z + 2 * RootP * RootP) / 5;
  Jet X = 1 - R.X * R.X / Mean, Y = 1 - R.Y * R.Y / Mean, Z = 1 - R.Z * R.Z / Mean;
  Jet P = -(X + Y + Z) / 2, Cube = P * P * P, XYZ = X * Y * Z;
  Jet E2 = X * Y + Y * Z + Z * X - 3 * P * P, E3 = XYZ + 2 * E2 * P + 4 * Cube;
  Jet E4 = (2 * XYZ + E2 * P + 3 * Cube) * P, E5 = XYZ * P * P;
  return (1 - 3 * E2 / 14 + E3 / 6 + 9 * E2 * E2 / 88 - 3 * E4 / 22 - 9 * E2 * E3 / 52 +
          3 * E5 / 26) /
         (Mean * sqrt(Mean));
}

Jet symmetricD(Roots R) {
  Jet Sum;
  Real Weight = 1;
  for (int Step = 0; Step < MostDuplications && !R.areCloseTo(R.Z); Step++, Weight /= 4) {
    Sum += 3 * Weight / (R.Z * (R.Z + R.X) * (R.Z + R.Y));
    R = R.duplicated();
  }
  return Sum + Weight * thirdKindSeries(R, R.Z);
}

Jet symmetricJ(Roots R, Jet RootP) {
  Jet Sum;
  Real Weight = 1;
  for (int Step = 0; Step < MostDuplications && !R.areCloseTo(RootP); Step++, Weight /= 4) {
    Jet Product = (RootP + R.X) * (RootP + R.Y) * (RootP + R.Z), Next = RootP * RootP + R.lambda();
    Jet Root = sqrt(2 * RootP * Next / Product);
    Sum += 6 * Weight * symmetricF({1, Root, Root}) / Product;
    RootP = sqrt(Next) / 2;
    R = R.duplicated();
  }
  return Sum + Weight * thirdKindSeries(R, RootP);
}

// Carlson's forms. A negative last argument asks for Cauchy's principal value.

Roots rootsOf(const Jet &X, const Jet &Y, const Jet &Z) { return {sqrt(X), sqrt(Y), sqrt(Z)}; }

/// Calls a symmetric function with its largest argument last.
template <class F> Jet withLargestLast(const Jet &X, const Jet &Y, const Jet &Z, F Function) {
  if (Z.value() >= X.value() && Z.value() >= Y.value())
    return Function(X, Y, Z);
  return X.value() > Y.value() ? Function(Y, Z, X) : Function(Z, X, Y);
}

Jet carlsonF(const Jet &X, const Jet &Y, const Jet &Z) { return symmetricF(rootsOf(X, Y, Z)); }
Jet carlsonD(const Jet &X, const Jet &Y, const Jet &Z) { return symmetricD(rootsOf(X, Y, Z)); }

Jet carlsonC(const Jet &X, const Jet &Y) {
  return Y.value() < 0 ? sqrt(X / (X - Y)) * carlsonF(X - Y, -Y, -Y) : carlsonF(X, Y, Y);
}

Jet carlsonG(const Jet &X, const Jet &Y, const Jet &Z) {
  return withLargestLast(X, Y, Z, [](const Jet &X, const Jet &Y, const Jet &Z) {
    Roots R = rootsOf(X, Y, Z);
    return (Z * symmetricF(R) - (X - Z) * (Y - Z) * symmetricD(R) / 3 + R.X * R.Y / R.Z) / 2;
  });
}

Jet carlsonJ(const Jet &X, const Jet &Y, const Jet &Z, const Jet &P) {
  if (!(P.value() < 0))
    return symmetricJ(rootsOf(X, Y, Z), sqrt(P));
  return withLargestLast(X, Y, Z, [&](const Jet &X, const Jet &Y, const Jet &Z) {
    Roots R = rootsOf(X, Y, Z);
    Jet Positive = (Z * (X + Y - P) - X * Y) / (Z - P), Sum = X * Y - Positive * P;
    Jet Elementary = R.X * R.Y * R.Z / sqrt(Sum) * carlsonC(Sum, -Positive * P);
    return ((Positive - Z) * symmetricJ(R, sqrt(Positive)) + 3 * (Elementary - symmetricF(R))) /
           (Z - P);
  });
}

// Legendre's forms, of the modulus and the amplitude.

/// Extends `Integral(sine, roots)` from amplitudes of up to a right angle to all.
template <class F> Jet legendreForm(const Jet &K, const Jet &Phi, F Integral) {
  Real HalfTurns = rint(Phi.value() / Pi);
  Jet Sin = parity(HalfTurns) * sin(Phi), Cos = parity(HalfTurns) * cos(Phi);
  Jet Complement = (1 - K) * (1 + K);
  Jet Rest = Integral(Sin, Roots{Cos, sqrt(Cos * Cos + Complement * Sin * Sin), 1});
  return HalfTurns == 0 ? Rest : Rest + 2 * HalfTurns * Integral(1, Roots{0, sqrt(Complement), 1});
}

Jet ellipticF(const Jet &K, const Jet &Phi) {
  return legendreForm(K, Phi, [](const Jet &Sin, const Roots &R) { return Sin * symmetricF(R); });
}

Jet ellipticD(const Jet &K, const Jet &Phi) {
  return legendreForm(
      K, Phi, [](const Jet &Sin, const Roots &R) { return Sin * Sin * Sin * symmetricD(R) / 3; });
}

Jet ellipticE(const Jet &K, const Jet &Phi) {
  return legendreForm(K, Phi, [&](const Jet &Sin, const Roots &R) {
    if (R.Y.value() == 0 && R.X.value() == 0)
      return 1 - strongProduct((K * K).change(), Infinity);
    return Sin * (symmetricF(R) - K * K * Sin * Sin * symmetricD(R) / 3);
  });
}

/// With 1 - n sin^2 in the denominator.
Jet ellipticPi(const Jet &K, const Jet &N, const Jet &Phi) {
  return legendreForm(K, Phi, [&](const Jet &Sin, const Roots &R) {
    Jet P = R.X * R.X + (1 - N) * Sin * Sin;
    Jet Third = P.value() < 0 ? carlsonJ(R.X * R.X, R.Y * R.Y, 1, P) : symmetricJ(R, sqrt(P));
    return Sin * (symmetricF(R) + N * Sin * Sin * Third / 3);
  });
}

} // namespace

#endif
