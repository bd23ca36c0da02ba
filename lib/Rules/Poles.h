// Where a function's slopes are infinite, where they vanish, and what that means for 0 × ∞.
//
// At a *pole* a partial is infinite, as for `1 / x` and `log(x)` at zero. At a *cusp* it is so
// while the value is finite, as for `cbrt(0)` and `acos(1)`. In a *tail* an operation levels off,
// as `1 / x` and `tanh(x)` do for large x.
//
// A tail's zero slope outweighs an operand that has only overflowed, so `1 / (1 + exp(800))` has
// the slope 0. It does not outweigh a pole: `1 / (1 / x)` at zero has the slope 1, and gets NaN. A
// factor that is a constant zero outweighs both.
//
// All this follows values through arithmetic, selects and phis, but not through memory or calls.
#ifndef KINASE_RULES_POLES_H
#define KINASE_RULES_POLES_H

#include "Core/Facts.h"
#include "Rules/ChainRule.h"

#include "llvm/ADT/DenseSet.h"

namespace kinase {

/// Whether the instruction computes an active float from others lane by lane, so that a flag can
/// follow a change through it.
bool passesFlags(const FunctionFacts &Facts, const llvm::Value &V);

bool hasPole(const llvm::Use &Operand);
bool hasTail(const llvm::Use &Operand);

/// *Old* values are those of the function that the facts are about.
class Poles {
public:
  /// `Primal` gives the copy of an old value in the derivative.
  Poles(const FunctionFacts &Facts, std::function<llvm::Value *(const llvm::Value *)> Primal);

  bool followsPole(const llvm::Value *Old) const { return AnyKind.After.contains(Old); }
  bool leadsToPole(const llvm::Value *Old) const { return AnyKind.Before.contains(Old); }
  bool leadsToCusp(const llvm::Value *Old) const { return Cusps.Before.contains(Old); }

  /// The condition, but false in the runs in which `Old` has been computed at a pole.
  llvm::Value *unlessAtPole(llvm::IRBuilderBase &B, llvm::Value *Condition, llvm::Value *Old);

  /// Whether the operation has levelled off, given that the operand has a tail.
  llvm::Value *isLevel(llvm::IRBuilderBase &B, const llvm::Use &Operand, Partial P);

  /// Applies the operand's partial. One that outweighs a cusp gives an idle change.
  Change apply(llvm::IRBuilderBase &B, Change C, const llvm::Use &Operand, Partial P, bool Masked);

private:
  /// The values that some poles' operands are computed from, and those computed from their results.
  struct Surroundings {
    llvm::DenseSet<const llvm::Value *> Before, After;
  };

  void surround(const llvm::Use &Pole, Surroundings &Found) const;
  llvm::Value *outweighsCusp(llvm::IRBuilderBase &B, const llvm::Use &Operand, Partial P);
  llvm::Value *isAtPole(llvm::Value *Old);
  llvm::Value *isAtPole(llvm::PHINode &Old);

  const FunctionFacts &Facts;
  std::function<llvm::Value *(const llvm::Value *)> Primal;
  Surroundings AnyKind, Cusps;
  llvm::DenseMap<const llvm::Value *, llvm::Value *> AtPole;
};

} // namespace kinase

#endif
