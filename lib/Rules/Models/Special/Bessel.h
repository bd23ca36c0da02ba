// Bessel functions of real order, by Temme's methods.
//
// Y and K are found for an order mu in [-1/2, 1/2] and for mu + 1, and then raised by their
// recurrences, in which they grow. J and I have power series. Past those, I has an asymptotic
// series, and J is raised like Y while it oscillates, and follows from the Wronskian where it
// decays.
#ifndef KINASE_RULES_MODELS_SPECIAL_BESSEL_H
#define KINASE_RULES_MODELS_SPECIAL_BESSEL_H

#include "Gamma.h"

namespace {

/// The sign that tells the two kinds apart in series and recurrences.
constexpr Real Ordinary = -1, Modified = 1;

struct ComplexJet {
  Jet Re, Im = 0;
};
ComplexJet operator+(const Jet &X, const ComplexJet &Z) { return {X + Z.Re, Z.Im}; }
ComplexJet operator+(const ComplexJet &Z, const ComplexJet &W) {
  return {Z.Re + W.Re, Z.Im + W.Im};
}
ComplexJet operator*(const Jet &X, const ComplexJet &Z) { return {X * Z.Re, X * Z.Im}; }
ComplexJet operator*(const ComplexJet &Z, const ComplexJet &W) {
  return {Z.Re * W.Re - Z.Im * W.Im, Z.Re * W.Im + Z.Im * W.Re};
}
ComplexJet reciprocal(const ComplexJet &Z) {
  return 1 / (Z.Re * Z.Re + Z.Im * Z.Im) * ComplexJet{Z.Re, -Z.Im};
}
Jet reciprocal(const Jet &X) { return 1 / X; }

/// A function at one order and at the next.
template <class T> struct Neighbours {
  T This, Next;
};

Jet fractionOf(const Jet &Nu) { return Nu - rint(Nu.value()); }

/// From the order `fractionOf(Nu)` to `Nu`.
Neighbours<Jet> raise(Neighbours<Jet> F, const Jet &Nu, const Jet &X, Real Kind) {
  Jet Mu = fractionOf(Nu), TwoOverX = 2 / X;
  for (Real K = 1; K <= rint(Nu.value()) && std::isfinite(F.This.value()); K++)
    F = {F.Next, (Mu + K) * TwoOverX * F.Next + Kind * F.This};
  return F;
}

constexpr Real TemmeSeriesUpTo = 2;

/// Y or K at a small x.
Neighbours<Jet> temmeSeries(const Jet &Mu, const Jet &X, Real Kind) {
  auto [Even, Odd] = reciprocalGammaNearOne(Mu);
  Jet Mean = 1 + Mu * Mu * Even, Log = -log(X / 2), Sigma = Mu * Log, Square = Kind * X * X / 4;
  Jet Half = sinc(Pi / 2 * Mu), Mixing = Kind == Ordinary ? Pi * Pi / 2 * Mu * Half * Half : 0;
  Jet F = (Mean * Log * sinhc(Sigma) - Odd * cosh(Sigma)) / sinc(Pi * Mu);
  Jet P = exp(Sigma) / (Mean + Mu * Odd) / 2, Q = exp(-Sigma) / (Mean - Mu * Odd) / 2;
  Jet Power = 1, Next;
  Jet This = series([&](int K) {
    if (K > 0) {
      F = (K * F + P + Q) / (K * K - Mu * Mu);
      P = P / (K - Mu);
      Q = Q / (K + Mu);
      Power = Power * Square / K;
    }
    Jet G = F + Mixing * Q;
    Next += Power * (P - K * G);
    return Power * G;
  });
  Real Scale = Kind == Ordinary ? -2 / Pi : 1;
  return {Scale * This, 2 * Scale * Next / X};
}

/// K(z) e^z sqrt(2 z / pi) for |z| = `Size` >= 2, by the backward recurrence of Tricomi's function.
template <class T> Neighbours<T> temmeRecurrence(const Jet &Mu, const T &Z, Real Size) {
  Jet Square = Mu * Mu;
  bool Ends = Mu.isConstant() && fabs(Mu.value()) == 0.5;
  Real Digits = Order - log(Epsilon);
  T Ratio{0}, Sum{1};
  for (Real N = Ends ? 0 : rint(12 + Digits * Digits / (4 * Size)); N > 0; N--) {
    Ratio = reciprocal(Jet(2 * N) + (Z + Z) + (Square - (N + 0.5) * (N + 0.5)) * Ratio);
    Sum = Jet(1) + ((N - 0.5) * (N - 0.5) - Square) / N * Ratio * Sum;
  }
  T This = reciprocal(Sum);
  return {This, This * (Jet(1) + (Mu + 0.5 + (Square - 0.25) * Ratio) * reciprocal(Z))};
}

/// J + iY, which is K at -ix.
Neighbours<ComplexJet> hankel(const Jet &Mu, const Jet &X) {
  auto [This, Next] = temmeRecurrence(Mu, ComplexJet{0, -X}, X.value());
  Jet Lag = Mu / 2 + 0.25;
  ComplexJet Wave =
      sqrt(2 / Pi / X) * ComplexJet{cos(X), sin(X)} * ComplexJet{cosPi(Lag), -sinPi(Lag)};
  return {Wave * This, ComplexJet{Wave.Im, -Wave.Re} * Next};
}

// Orders and arguments that are not negative. The result is divided by (x / 2)^Drop, which makes a
// spherical function regular at zero.

/// J or I, times e^Exponent.
Jet powerSeries(const Jet &Nu, const Jet &X, Real Drop, Real Kind, Jet Exponent) {
  constexpr Real Large = 0x1p100;
  Jet Square = Kind * X * X / 4, Term = 1, Head;
  Real K = 1;
  // The terms of I may grow beyond the range of the type.
  for (; K * (Nu.value() + K) < Square.value(); K++) {
    Head += Term;
    Term = Term * Square / (K * (Nu + K));
    if (Term.value() > Large) {
      Head = Head / Large;
      Term = Term / Large;
      Exponent += log(Large);
    }
  }
  Jet Sum = Head + Term * seriesOfRatios(
                              [&](int J) { return Square / ((K + J - 1) * (Nu + (K + J - 1))); });
  Exponent += -logGamma(Nu + 1);
  return X.value() < 2 ? strongProduct(pow(X / 2, Nu - Drop), exp(Exponent) * Sum)
                       : exp((Nu - Drop) * log(X / 2) + Exponent) * Sum;
}

Neighbours<Jet> secondKind(const Jet &Nu, const Jet &X) {
  if (X.value() < TemmeSeriesUpTo)
    return raise(temmeSeries(fractionOf(Nu), X, Ordinary), Nu, X, Ordinary);
  auto [This, Next] = hankel(fractionOf(Nu), X);
  return raise({This.Im, Next.Im}, Nu, X, Ordinary);
}

Jet firstKind(const Jet &Nu, const Jet &X, Real Drop) {
  if (X.value() * X.value() < 4 * Nu.value() + 25)
    return powerSeries(Nu, X, Drop, Ordinary, 0);
  if (Nu.value() < X.value()) {
    auto [This, Next] = hankel(fractionOf(Nu), X);
    return raise({This.Re, Next.Re}, Nu, X, Ordinary).This * pow(X / 2, -Drop);
  }
  Neighbours<Jet> Y = secondKind(Nu, X);
  if (fabs(Y.Next.value()) > Epsilon * std::numeric_limits<Real>::max())
    return 0;
  Jet Ratio =
      continuedFraction([](int) { return Jet(-1); }, [&](int K) { return 2 * (Nu + (K + 1)) / X; });
  return 2 / Pi / (X * (Ratio * Y.This - Y.Next)) * pow(X / 2, -Drop);
}

/// I, or I e^-x.
Jet growing(const Jet &Nu, const Jet &X, Real Drop, bool IsScaled) {
  if (!(X.value() > 35 + Nu.value() * Nu.value() / 2))
    return powerSeries(Nu, X, Drop, Modified, IsScaled ? -X : 0);
  Jet Sum =
      seriesOfRatios([&](int K) { return (Real(K - 0.5) * (K - 0.5) - Nu * Nu) / (2 * K * X); });
  return Sum * pow(X / 2, -0.5 - Drop) / (2 * sqrt(Pi)) * (IsScaled ? 1 : exp(X));
}

/// K, or K e^x. It is even in the order.
Jet decaying(const Jet &AnyNu, const Jet &X, bool IsScaled) {
  Jet Nu = AnyNu.value() < 0 ? -AnyNu : AnyNu, Mu = fractionOf(Nu);
  if (X.value() < TemmeSeriesUpTo)
    return raise(temmeSeries(Mu, X, Modified), Nu, X, Modified).This * (IsScaled ? exp(X) : 1);
  Jet Scaled = raise(temmeRecurrence(Mu, X, X.value()), Nu, X, Modified).This * sqrt(Pi / 2 / X);
  return IsScaled ? Scaled : Scaled * exp(-X);
}

// All orders and arguments.

bool isInLibm(const Jet &Nu) { return Nu.isWholeConstant() && fabs(Nu.value()) < 1e6; }

/// Each derivative of J or Y is half the difference of its neighbours.
template <class F> Jet fromLibm(F Function, const Jet &Nu, const Jet &X) {
  return compose(X, [&](int K) {
    Real Sum = 0, Weight = Real(1) / (1 << K);
    for (int J = 0; J <= K; Weight *= Real(J - K) / (J + 1), J++)
      Sum += Weight * Function(static_cast<int>(Nu.value()) - K + 2 * J, X.value());
    return Sum;
  });
}

Jet besselJ(const Jet &Nu, const Jet &X) {
  if (isInLibm(Nu))
    return fromLibm([](int N, Real X) { return IsDouble ? Real(jn(N, X)) : Real(jnl(N, X)); }, Nu,
                    X);
  if (X.value() < 0)
    return NaN * Nu * X;
  if (Nu.value() >= 0)
    return firstKind(Nu, X, 0);
  return cosPi(Nu) * firstKind(-Nu, X, 0) + sinPi(Nu) * secondKind(-Nu, X).This;
}

Jet besselY(const Jet &Nu, const Jet &X) {
  if (isInLibm(Nu))
    return fromLibm([](int N, Real X) { return IsDouble ? Real(yn(N, X)) : Real(ynl(N, X)); }, Nu,
                    X);
  if (Nu.value() >= 0)
    return secondKind(Nu, X).This;
  return strongProduct(cosPi(Nu), secondKind(-Nu, X).This) - sinPi(Nu) * firstKind(-Nu, X, 0);
}

Jet anyGrowing(const Jet &Nu, const Jet &X, bool IsScaled) {
  Jet Size = X.value() < 0 ? -X : X, Result = growing(Nu.value() < 0 ? -Nu : Nu, Size, 0, IsScaled);
  if (Nu.isWholeConstant())
    return (X.value() < 0 ? parity(Nu.value()) : 1) * Result;
  if (X.value() < 0)
    return NaN * Result;
  if (Nu.value() >= 0)
    return Result;
  return Result - 2 / Pi * sinPi(Nu) * decaying(Nu, X, false) * (IsScaled ? exp(-X) : 1);
}

Jet besselI(const Jet &Nu, const Jet &X) { return anyGrowing(Nu, X, false); }
Jet scaledI(const Jet &Nu, const Jet &X) { return anyGrowing(Nu, X, true); }
Jet besselK(const Jet &Nu, const Jet &X) { return decaying(Nu, X, false); }
Jet scaledK(const Jet &Nu, const Jet &X) { return decaying(Nu, X, true); }

/// A spherical function that is regular at zero, from its cylindrical one at positive arguments.
template <class F> Jet spherical(const Jet &N, const Jet &X, F Cylindrical) {
  bool IsLeft = X.value() < 0;
  return (IsLeft ? parity(N.value()) : 1) * sqrt(Pi) / 2 * Cylindrical(N + 0.5, IsLeft ? -X : X);
}

Jet sphericalJ(const Jet &N, const Jet &X) {
  return spherical(N, X, [](const Jet &Nu, const Jet &X) { return firstKind(Nu, X, 0.5); });
}
Jet scaledSphericalI(const Jet &N, const Jet &X) {
  return spherical(N, X, [](const Jet &Nu, const Jet &X) { return growing(Nu, X, 0.5, true); });
}
Jet sphericalY(const Jet &N, const Jet &X) {
  return sqrt(Pi / 2 / X) * secondKind(N + 0.5, X).This;
}

// Airy's functions, or with `Primes` = 1 their slopes.

/// The solution of y'' = x y with this value and slope at zero.
Jet airySeries(Real Primes, const Jet &X, Real Value, Real Slope) {
  Jet Cube = X * X * X;
  auto Sum = [&](int First, int Second) {
    return seriesOfRatios([&](int K) { return Cube / ((3 * K + First) * (3 * K + Second)); });
  };
  return Primes ? Value / 2 * X * X * Sum(0, 2) + Slope * Sum(-2, 0)
                : Value * Sum(-1, 0) + Slope * X * Sum(0, 1);
}

Jet airy(Real Primes, const Jet &X, bool Grows) {
  constexpr Real Value = 0.3550280538878172392600632L, Slope = 0.2588194037928067984051836L;
  Real Root3 = sqrt(Real(3)), Nu = (1 + Primes) / 3, Sign = Primes ? -1 : 1;
  if (fabs(X.value()) < 1.5)
    return Grows ? Root3 * airySeries(Primes, X, Value, Slope)
                 : airySeries(Primes, X, Value, -Slope);
  Jet Size = X.value() < 0 ? -X : X, Zeta = 2 * Size * sqrt(Size) / 3;
  Jet Factor = (Primes ? Size : sqrt(Size)) / Root3;
  if (X.value() > 0)
    return Factor *
           (Grows ? besselI(-Nu, Zeta) + besselI(Nu, Zeta) : Sign / Pi * besselK(Nu, Zeta));
  Jet Above = besselJ(Nu, Zeta), Below = besselJ(-Nu, Zeta);
  return Factor * (Grows ? Below - Sign * Above : (Above + Sign * Below) / Root3);
}

Jet airyAi(const Jet &Primes, const Jet &X) { return airy(Primes.value(), X, false); }
Jet airyBi(const Jet &Primes, const Jet &X) { return airy(Primes.value(), X, true); }

} // namespace

#endif
