// Applies a partial to a tangent or an adjoint. It is the same in both modes.
//
// Note [Two kinds of zero]. A change is *idle* where nothing has reached it: its input was not
// seeded, or its value was not used. It stays zero under any partial, even an infinite or NaN one.
// A zero that has been computed is no such thing. The cube of `cbrt(x)` has the slope 0 × ∞ at
// zero, which is 1, and NaN says so better than 0 would. So a flag travels beside each change.
// Shadows and calls have no room for it, and a zero that comes out of them counts as idle.
#ifndef KINASE_RULES_CHAINRULE_H
#define KINASE_RULES_CHAINRULE_H

#include "Rules/IRRules.h"

namespace kinase {

/// A tangent or an adjoint. It is null if it is known to be zero.
struct Change {
  Change(llvm::Value *V = nullptr, llvm::Value *Idle = nullptr) : V(V), Idle(Idle) {}
  explicit operator bool() const { return V; }

  llvm::Value *V;
  /// The flag, with a lane for each of the value's. Without one, any zero is idle.
  llvm::Value *Idle;
};

llvm::Type *flagTypeFor(llvm::Type *Ty);

/// The same change, sure to have a flag.
Change withFlag(llvm::IRBuilderBase &B, Change C);

/// With `Masked`, an idle change gives zero whatever the partial is. The result has a flag if the
/// change has.
Change applyPartial(llvm::IRBuilderBase &B, Change C, Partial P, bool Masked);

/// The change where the condition has the value `Passes`, and elsewhere an idle one.
Change gate(llvm::IRBuilderBase &B, Change C, llvm::Value *Condition, bool Passes = true);

/// The sum of two derivatives. The source fixes no order for these, so they may be reassociated.
llvm::Value *createSum(llvm::IRBuilderBase &B, llvm::Value *Left, llvm::Value *Right);

/// The flag of the sum of two changes; null if neither has one.
llvm::Value *flagOfSum(llvm::IRBuilderBase &B, Change Left, Change Right);

} // namespace kinase

#endif
