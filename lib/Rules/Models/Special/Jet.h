// Jets: numbers with ORDER infinitesimals, whose squares are zero. The part that goes with a
// product of infinitesimals is the mixed partial derivative in their directions. A part's index is
// the set of its infinitesimals, as bits.
#ifndef KINASE_RULES_MODELS_SPECIAL_JET_H
#define KINASE_RULES_MODELS_SPECIAL_JET_H

#include <cmath>
#include <limits>

namespace {

using Real = REAL;
using std::cos, std::exp, std::fabs, std::log, std::pow, std::rint, std::sin, std::sqrt;

constexpr int Order = ORDER, Parts = 1 << Order;
constexpr Real Epsilon = std::numeric_limits<Real>::epsilon();
constexpr Real Infinity = std::numeric_limits<Real>::infinity();
constexpr Real NaN = std::numeric_limits<Real>::quiet_NaN();
constexpr Real Pi = 3.14159265358979323846264338327950288L;

struct Jet {
  Real Part[Parts];

  Jet(Real Value = 0) : Part{Value} {}

  Real value() const { return Part[0]; }
  Jet change() const {
    Jet Result = *this;
    Result.Part[0] = 0;
    return Result;
  }
  bool isConstant() const {
    for (int Set = 1; Set < Parts; Set++)
      if (Part[Set] != 0)
        return false;
    return true;
  }
  bool isWholeConstant() const { return isConstant() && value() == rint(value()); }
};

// Arithmetic.

template <class F> Jet partwise(F Part) {
  Jet Result;
  for (int Set = 0; Set < Parts; Set++)
    Result.Part[Set] = Part(Set);
  return Result;
}

/// The sum of `Term(S, T)` over all ways to split the set into two, with `S` inside `Allowed`.
template <class F> Real sumOverSplits(int Set, int Allowed, F Term) {
  Real Sum = Term(0, Set);
  for (int Subset = 1; Subset <= Allowed; Subset++)
    if ((Subset & Allowed) == Subset)
      Sum += Term(Subset, Set ^ Subset);
  return Sum;
}

Jet operator+(const Jet &X, const Jet &Y) {
  return partwise([&](int Set) { return X.Part[Set] + Y.Part[Set]; });
}
Jet operator-(const Jet &X, const Jet &Y) {
  return partwise([&](int Set) { return X.Part[Set] - Y.Part[Set]; });
}
Jet operator*(Real C, const Jet &X) {
  return partwise([&](int Set) { return C * X.Part[Set]; });
}
Jet operator/(const Jet &X, Real C) {
  return partwise([&](int Set) { return X.Part[Set] / C; });
}
Jet operator-(const Jet &X) { return -1 * X; }

Jet operator*(const Jet &X, const Jet &Y) {
  return partwise([&](int Set) {
    return sumOverSplits(Set, Set, [&](int S, int T) { return X.Part[S] * Y.Part[T]; });
  });
}

Jet operator/(const Jet &X, const Jet &Y) {
  Jet Quotient;
  for (int Set = 0; Set < Parts; Set++) {
    auto Known = [&](int S, int T) { return T ? Quotient.Part[S] * Y.Part[T] : 0; };
    Quotient.Part[Set] = (X.Part[Set] - sumOverSplits(Set, Set, Known)) / Y.value();
  }
  return Quotient;
}

Jet &operator+=(Jet &X, const Jet &Y) { return X = X + Y; }

/// A product in which zero wins over infinity, for factors that are singular where the result is
/// not.
Real strongProduct(Real X, Real Y) { return X == 0 || Y == 0 ? 0 : X * Y; }
Jet strongProduct(const Jet &X, const Jet &Y) {
  return partwise([&](int Set) {
    return sumOverSplits(Set, Set,
                         [&](int S, int T) { return strongProduct(X.Part[S], Y.Part[T]); });
  });
}

// Ways to define a function.

/// f(X), from the derivatives of f at the value of `X`. They are asked for in order, from 0.
template <class F> Jet compose(const Jet &X, F Derivative) {
  Jet Result = Derivative(0), Power = X.change();
  for (int K = 1; K <= Order && !Power.isConstant(); K++) {
    Result += strongProduct(Power, Derivative(K));
    Power = strongProduct(Power, X.change()) / (K + 1);
  }
  return Result;
}

/// The change of a function whose differential is `Slope` dX.
Jet integral(const Jet &Slope, const Jet &X) {
  auto Term = [&](int S, int T) { return strongProduct(Slope.Part[S], X.Part[T]); };
  return partwise([&](int Set) { return Set ? sumOverSplits(Set, Set & (Set - 1), Term) : 0; });
}

/// The solution of dy = Slope(y) dX that has this value. Each round gains an order.
template <class F> Jet solve(const Jet &X, const Jet &Value, F Slope) {
  Jet Y = Value.value();
  for (int Round = 0; Round < Order; Round++)
    Y = Value.value() + integral(Slope(Y), X);
  return Y;
}

/// The y with this value for which F(A, B, y) changes as `Target` does. Each round gains an order.
template <class F>
Jet invert(F Function, const Jet &A, const Jet &B, const Jet &Target, const Jet &Value) {
  Jet Y = Value.value(), Probe = Y;
  Probe.Part[1] = 1;
  Real Slope = Function(A.value(), B.value(), Probe).Part[1];
  for (int Round = 0; Round < Order; Round++)
    Y += strongProduct((Target - Function(A, B, Y)).change(), 1 / Slope);
  return Y;
}

/// The sum of `Term(0)`, `Term(1)` and so on, until no part changes. A series whose values have
/// become zero may well go on in its derivatives.
template <class F> Jet series(F Term) {
  constexpr int MostTerms = 50'000'000;
  Jet Sum = Term(0);
  for (int K = 1; K < MostTerms; K++) {
    Jet Next = Term(K);
    Sum += Next;
    bool Matters = false;
    for (int Set = 0; Set < Parts; Set++)
      Matters |= fabs(Next.Part[Set]) > Epsilon / 2 * fabs(Sum.Part[Set]);
    if (!Matters)
      return Sum;
  }
  return partwise([](int) { return NaN; });
}

/// 1 + r(1) + r(1) r(2) + ...
template <class F> Jet seriesOfRatios(F Ratio) {
  Jet Term = 1;
  return series([&](int K) { return K ? Term = Term * Ratio(K) : Term; });
}

/// 1 / (b(0) + a(1) / (b(1) + a(2) / ...)), as the sum of the differences of its convergents.
template <class FA, class FB> Jet continuedFraction(FA Numerator, FB Denominator) {
  Jet Ratio = 1 / Denominator(0);
  Jet First = Ratio;
  return First * seriesOfRatios([&](int K) {
           Jet Carried = Numerator(K) * Ratio;
           Ratio = 1 / (Denominator(K) + Carried);
           return -Carried * Ratio;
         });
}

// Elementary functions.

Jet exp(const Jet &X) {
  return compose(X, [Value = exp(X.value())](int) { return Value; });
}

/// A logarithm with this value.
Jet logarithm(const Jet &X, Real Value) {
  return compose(X, [&](int K) {
    return K == 0 ? Value : Value = (K == 1 ? 1 : (1 - K) * Value) / X.value();
  });
}
/// Of the magnitude.
Jet log(const Jet &X) { return logarithm(X, log(fabs(X.value()))); }
Jet log1p(const Jet &X) { return logarithm(1 + X, std::log1p(X.value())); }

Jet sqrt(const Jet &X) {
  Real Value = sqrt(X.value());
  return compose(X, [&](int K) {
    return K == 0 ? Value : Value = K == 1 ? Real(0.5) / Value : Real(1.5 - K) * Value / X.value();
  });
}

/// It is right at a base of zero too, as far as the derivatives exist.
Jet pow(const Jet &X, const Jet &Y) {
  Real Falling = 1;
  Jet Power = compose(X, [&](int K) {
    Real Derivative = strongProduct(Falling, pow(X.value(), Y.value() - K));
    Falling *= Y.value() - K;
    return Derivative;
  });
  return Y.isConstant() ? Power : strongProduct(Power, exp(strongProduct(Y.change(), log(X))));
}

/// (-1)^k for a whole number k.
Real parity(Real K) { return K == 2 * rint(K / 2) ? 1 : -1; }

/// A sinusoid in X with this value and slope.
Jet wave(const Jet &X, Real Value, Real Slope) {
  return compose(X, [&](int K) { return (K & 2 ? -1 : 1) * (K & 1 ? Slope : Value); });
}
Jet sin(const Jet &X) { return wave(X, sin(X.value()), cos(X.value())); }
Jet cos(const Jet &X) { return wave(X, cos(X.value()), -sin(X.value())); }

/// These two are exactly zero where they should be.
Real sinPi(Real X) { return parity(rint(X)) * sin(Pi * (X - rint(X))); }
Real cosPi(Real X) { return parity(rint(X)) * sin(Pi * (Real(0.5) - fabs(X - rint(X)))); }
Jet sinPi(const Jet &X) { return wave(Pi * X, sinPi(X.value()), cosPi(X.value())); }
Jet cosPi(const Jet &X) { return wave(Pi * X, cosPi(X.value()), -sinPi(X.value())); }

Jet cosh(const Jet &X) { return (exp(X) + exp(-X)) / 2; }

/// sin(x) / x for a sign of -1, and sinh(x) / x for +1.
Jet cardinal(const Jet &X, Real Sign) {
  if (fabs(X.value()) > 2)
    return (Sign < 0 ? sin(X) : (exp(X) - exp(-X)) / 2) / X;
  Jet Square = Sign * X * X;
  return seriesOfRatios([&](int K) { return Square / (2 * K * (2 * K + 1)); });
}
Jet sinc(const Jet &X) { return cardinal(X, -1); }
Jet sinhc(const Jet &X) { return cardinal(X, 1); }

/// (e^x - 1) / x.
Jet exprel(const Jet &X) {
  if (fabs(X.value()) > 1)
    return (exp(X) - 1) / X;
  return seriesOfRatios([&](int K) { return X / (K + 1); });
}

/// log(1 + x) - x.
Jet log1pmx(const Jet &X) {
  if (!(fabs(X.value()) < 0.5))
    return log1p(X) - X;
  Jet W = X / (2 + X), Square = W * W;
  Jet Tail = seriesOfRatios([&](int K) { return Real(2 * K + 1) / (2 * K + 3) * Square; });
  return W * (2 * Square * Tail / 3 - X);
}

} // namespace

#endif
