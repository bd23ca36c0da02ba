// The language in which derivatives are written: terms that look like mathematics, and the small
// builder that gives them a meaning. Nothing here knows an IR, so one formula serves every backend.
#ifndef KINASE_RULES_FORMULA_H
#define KINASE_RULES_FORMULA_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace kinase::formula {

/// What a backend provides. All reals of one builder have one type, which may be a vector.
class Builder {
public:
  /// The backend's name for a real, an integer or a condition.
  using Handle = void *;

  /// The first three are false if an operand is NaN, and the last is true only then. Complex
  /// numbers are ordered by their real parts.
  enum class Relation { Less, LessOrEqual, Equal, Unordered };

  virtual ~Builder() = default;

  virtual Handle constant(double Value) = 0;
  /// A constant given in decimal, for types that are more precise than `double`.
  virtual Handle constant(llvm::StringRef Digits) = 0;
  /// The real's value, if it is known and is exactly a `double`.
  virtual std::optional<double> knownValue(Handle Real) = 0;

  /// Applies the operation of the scalar rule with this name.
  virtual Handle apply(llvm::StringRef Operation, llvm::ArrayRef<Handle> Operands) = 0;

  virtual Handle compare(Relation Test, Handle Left, Handle Right) = 0;
  virtual Handle negate(Handle Condition) = 0;
  virtual Handle either(Handle Left, Handle Right) = 0;
  virtual Handle select(Handle Condition, Handle IfTrue, Handle IfFalse) = 0;

  /// A constant of C's type `int`.
  virtual Handle integer(int Value) = 0;
  virtual Handle offset(Handle Integer, int Amount) = 0;
  virtual Handle toReal(Handle Integer) = 0;
};

/// A handle with the builder that it belongs to.
struct Term {
  Builder *B = nullptr;
  Builder::Handle H = nullptr;
};
struct Real : Term {};
struct Integer : Term {};
struct Condition : Term {};

/// An irrational constant.
struct Digits {
  llvm::StringLiteral Text;
};
inline constexpr Digits Pi{"3.14159265358979323846264338327950288420"};
inline constexpr Digits Ln2{"0.693147180559945309417232121458176568076"};
inline constexpr Digits Ln10{"2.30258509299404568401799145468436420760"};
inline constexpr Digits TwoOverSqrtPi{"1.12837916709551257389615890312154517169"};

/// A real or a literal. Of the operands of one operation, at least one must not be a literal.
class Operand {
public:
  Operand(Real Value) : Value(Value) {}
  Operand(double Literal) : Literal(Literal) {}
  Operand(Digits Constant) : Text(Constant.Text) {}

  Builder &builderOr(const Operand &Other) const { return Value.B ? *Value.B : *Other.Value.B; }

  Builder::Handle in(Builder &B) const {
    if (Value.B)
      return Value.H;
    return Text.empty() ? B.constant(Literal) : B.constant(Text);
  }

private:
  Real Value;
  double Literal = 0;
  llvm::StringRef Text;
};

inline Real constantLike(Term Peer, Operand Value) { return {{Peer.B, Value.in(*Peer.B)}}; }
inline Integer integerLike(Term Peer, int Value) { return {{Peer.B, Peer.B->integer(Value)}}; }
inline std::optional<double> knownValue(Real X) { return X.B->knownValue(X.H); }

inline Integer operator+(Integer N, int Amount) { return {{N.B, N.B->offset(N.H, Amount)}}; }
inline Integer operator-(Integer N, int Amount) { return N + -Amount; }
inline Real real(Integer N) { return {{N.B, N.B->toReal(N.H)}}; }

template <class... Terms> Real call(llvm::StringRef Operation, Term First, Terms... Others) {
  return {{First.B, First.B->apply(Operation, {First.H, Others.H...})}};
}

inline Real binary(llvm::StringRef Operation, Operand X, Operand Y) {
  Builder &B = X.builderOr(Y);
  return {{&B, B.apply(Operation, {X.in(B), Y.in(B)})}};
}

inline Real operator-(Real X) { return call("fneg", X); }
inline Real operator+(Operand X, Operand Y) { return binary("fadd", X, Y); }
inline Real operator-(Operand X, Operand Y) { return binary("fsub", X, Y); }
inline Real operator*(Operand X, Operand Y) { return binary("fmul", X, Y); }
inline Real operator/(Operand X, Operand Y) { return binary("fdiv", X, Y); }

inline Condition compare(Builder::Relation Test, Operand X, Operand Y) {
  Builder &B = X.builderOr(Y);
  return {{&B, B.compare(Test, X.in(B), Y.in(B))}};
}

inline Condition operator<(Operand X, Operand Y) { return compare(Builder::Relation::Less, X, Y); }
inline Condition operator<=(Operand X, Operand Y) {
  return compare(Builder::Relation::LessOrEqual, X, Y);
}
inline Condition operator>(Operand X, Operand Y) { return Y < X; }
inline Condition operator>=(Operand X, Operand Y) { return Y <= X; }
inline Condition operator==(Operand X, Operand Y) {
  return compare(Builder::Relation::Equal, X, Y);
}
inline Condition isNaN(Real X) { return compare(Builder::Relation::Unordered, X, X); }

inline Condition operator!(Condition C) { return {{C.B, C.B->negate(C.H)}}; }
inline Condition operator||(Condition C, Condition D) { return {{C.B, C.B->either(C.H, D.H)}}; }
inline Condition operator&&(Condition C, Condition D) { return !(!C || !D); }

inline Real select(Condition C, Operand IfTrue, Operand IfFalse) {
  return {{C.B, C.B->select(C.H, IfTrue.in(*C.B), IfFalse.in(*C.B))}};
}

inline Real fabs(Real X) { return call("fabs", X); }
inline Real floor(Real X) { return call("floor", X); }
inline Real rint(Real X) { return call("rint", X); }
inline Real sqrt(Real X) { return call("sqrt", X); }
inline Real exp(Real X) { return call("exp", X); }
inline Real log(Real X) { return call("log", X); }
inline Real sin(Real X) { return call("sin", X); }
inline Real cos(Real X) { return call("cos", X); }
inline Real sinh(Real X) { return call("sinh", X); }
inline Real cosh(Real X) { return call("cosh", X); }
inline Real atan2(Operand Y, Operand X) { return binary("atan2", Y, X); }
inline Real copysign(Operand X, Operand Y) { return binary("copysign", X, Y); }
inline Real hypot(Operand X, Operand Y) { return binary("hypot", X, Y); }
inline Real pow(Operand X, Operand Y) { return binary("pow", X, Y); }
inline Real digamma(Real X) { return call("polygamma", integerLike(X, 0), X); }

/// The value of `Exact` with the derivative of `Model`.
inline Real graft(Operand Exact, Operand Model) { return binary("graft", Exact, Model); }

/// (-1)^k for a whole number k.
inline Real alternate(Real K) { return 1 - 2 * (K - 2 * floor(0.5 * K)); }
inline Real sinPi(Real X) {
  Real K = rint(X);
  return alternate(K) * sin(Pi * (X - K));
}
inline Real cosPi(Real X) {
  Real K = floor(fabs(X));
  return alternate(K) * sin(Pi * (0.5 - (fabs(X) - K)));
}

} // namespace kinase::formula

#endif
