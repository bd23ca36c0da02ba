// The LLVM IR backend of the scalar rule table.
#ifndef KINASE_RULES_IRRULES_H
#define KINASE_RULES_IRRULES_H

#include "Rules/IROperations.h"

namespace kinase {

/// How a change `d` of one operand changes the result: `d`, `-d`, `d * V`, `d / V` or `V ? d : 0`.
struct Partial {
  /// In the order of `Slope::Kind`.
  enum Kind { One, MinusOne, Times, Over, Where } K;
  llvm::Value *V;
  /// Whether it may be infinite where the operation has a value, and so spoil a change of zero.
  bool IsSingular = false;
};

/// Whether the value is a positive constant plus squares and the like, or the root of such a sum.
bool staysAboveZero(llvm::Value *V);

/// Emits the partial of `I` by an operand that it depends on. `B` stands after `I`. The code is
/// straight-line, has no side effects or fast-math flags, and uses only `I` and its operands.
Partial emitPartial(llvm::IRBuilderBase &B, const ScalarRule &Rule, llvm::Instruction &I,
                    unsigned Operand);

/// The partials of an instruction by some operands. Each is to be combined with `Common`: after it
/// in reverse mode, and before it in forward mode.
struct Partials {
  llvm::SmallVector<std::pair<unsigned, Partial>, 3> ByOperand;
  Partial Common = {Partial::One, nullptr};
};

/// Emits the partials by those operands that are `Wanted`, and that `I` depends on.
Partials emitPartials(llvm::IRBuilderBase &B, const ScalarRule &Rule, llvm::Instruction &I,
                      llvm::function_ref<bool(unsigned)> Wanted);

/// Emits formulas over one floating type. While it lives, `B` adds no fast-math flags.
class IRFormulaBuilder final : public formula::Builder {
public:
  IRFormulaBuilder(llvm::IRBuilderBase &B, llvm::Type *RealTy);

  formula::Real wrap(llvm::Value *V) { return {{this, V}}; }
  static llvm::Value *unwrap(formula::Term T) { return static_cast<llvm::Value *>(T.H); }

  Handle constant(double Value) override;
  Handle constant(llvm::StringRef Digits) override;
  std::optional<double> knownValue(Handle Real) override;
  Handle apply(llvm::StringRef Operation, llvm::ArrayRef<Handle> Operands) override;
  Handle compare(Relation Test, Handle Left, Handle Right) override;
  Handle negate(Handle Condition) override;
  Handle either(Handle Left, Handle Right) override;
  Handle select(Handle Condition, Handle IfTrue, Handle IfFalse) override;
  Handle integer(int Value) override;
  Handle offset(Handle Integer, int Amount) override;
  Handle toReal(Handle Integer) override;

private:
  llvm::IRBuilderBase &B;
  llvm::IRBuilderBase::FastMathFlagGuard Guard;
  llvm::Type *RealTy;
};

} // namespace kinase

#endif
