// Decides which values the forward sweep saves; the reverse sweep recomputes the others from those.
//
// The choice is a minimum cut. Its sinks are the placeholders, its sources are the values that
// can't or shouldn't be recomputed, and a value costs its bytes times how often it is computed.
// Partials stand in the forward sweep as dead code, so the cut may fall on one.
#ifndef KINASE_TAPE_PLAN_H
#define KINASE_TAPE_PLAN_H

#include "Support/Leaves.h"
#include "Tape/Sweeps.h"

namespace kinase {

enum class Reason : uint8_t {
  Argument,
  Overwritten,
  Carried,
  Joined,
  Effect,
  Expensive,
  Decision,
  /// It could be recomputed, but from more bytes than it has.
  Smaller,
};

struct TapePlan {
  llvm::MapVector<llvm::Value *, Reason> Saved;
  /// Of a window's saved loads only the first is listed above, and leads here to all of them.
  llvm::DenseMap<const llvm::Value *, Window> Windows;
};

TapePlan planTape(const Sweeps &S);

/// The instruction that recomputes `V`, and the placeholders among its operands.
llvm::Instruction *recipeFor(const Sweeps &S, llvm::Value *V);
Values inputsOf(const Sweeps &S, llvm::Value *V);

} // namespace kinase

#endif
