// The partial derivatives of every scalar operation, stated once for all modes and backends.
#ifndef KINASE_RULES_SCALARRULES_H
#define KINASE_RULES_SCALARRULES_H

#include "Rules/Formula.h"

#include <array>

namespace kinase {

/// How a change `d` of one operand changes the result.
struct Slope {
  enum Kind {
    One,      ///< d
    MinusOne, ///< -d
    Times,    ///< d * V
    Over,     ///< d / V
    Where,    ///< V ? d : 0
  } K;
  formula::Term V;

  Slope(Kind K, formula::Term V = {}) : K(K), V(V) {}
  Slope(formula::Real Factor) : K(Times), V(Factor) {}
};

/// A row of the table: an operation and its partial derivatives.
struct ScalarRule {
  /// Where a partial is taken: the floating operands in order, the integer one, and the result.
  struct Point {
    formula::Real X, Y, Z, W;
    formula::Integer N;
    formula::Real R;
  };
  using Formula = Slope (*)(const Point &);

  enum Trait : unsigned {
    Cheap = 0,
    Expensive = 1, ///< The result is worth saving rather than recomputing.
    Singular = 2,  ///< A partial may be infinite or NaN where the operands are finite.
    NotInLibm = 4, ///< A function of this name is not this operation.
    InRuntime = 8, ///< Kinase computes it itself, in `double` or `long double`.
  };

  /// The name of libm's function for `double`, or else of LLVM's instruction or intrinsic.
  llvm::StringRef Name;
  /// A letter for each operand, then `>` and one for the result: `f` for the operation's floating
  /// type, `g` for any floating type, `i` for an integer and `p` for a pointer.
  llvm::StringRef Signature;
  unsigned Traits;
  /// One for each operand; null where the result does not vary with it.
  std::array<Formula, 5> Partials;

  llvm::StringRef operands() const { return Signature.drop_back(2); }
  char result() const { return Signature.back(); }
};

/// Another name that libm has for the operation of a row.
struct ScalarAlias {
  llvm::StringRef Name, Row;
};

llvm::ArrayRef<ScalarRule> scalarRules();
llvm::ArrayRef<ScalarAlias> scalarAliases();

/// The row with exactly this name, which must exist.
const ScalarRule &scalarRule(llvm::StringRef Name);

/// False for integers and pointers, and where the partial is identically zero.
inline bool dependsOn(const ScalarRule &Rule, unsigned Operand) {
  return Operand < Rule.Partials.size() && Rule.Partials[Operand];
}
inline bool isExpensive(const ScalarRule &Rule) { return Rule.Traits & ScalarRule::Expensive; }
inline bool isSingular(const ScalarRule &Rule) { return Rule.Traits & ScalarRule::Singular; }

/// Builds the partial by `Operand`, which the result must depend on.
Slope buildSlope(formula::Builder &B, const ScalarRule &Rule, unsigned Operand,
                 llvm::ArrayRef<formula::Builder::Handle> Operands,
                 formula::Builder::Handle Result);

} // namespace kinase

#endif
