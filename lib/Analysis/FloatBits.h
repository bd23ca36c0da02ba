// Where one function treats floats as mere bits.
#ifndef KINASE_ANALYSIS_FLOATBITS_H
#define KINASE_ANALYSIS_FLOATBITS_H

#include "Rules/BitOperations.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/Function.h"

namespace kinase {

/// Whether a float is loaded or moved, and then only moved or stored.
bool isOnlyMoved(const llvm::Value *V);

class FloatBits {
public:
  explicit FloatBits(llvm::Function &F);

  /// Whether `V` holds floats of the width that its type says. A `double` that is only moved, and
  /// is cast to or from two `float`s, does not.
  bool isTyped(const llvm::Value *V) const {
    return V->getType()->isFPOrFPVectorTy() && !Disguised.contains(V);
  }

  /// Whether an integer is computed from a float's bits, or is turned into a float, in plain sight.
  /// Others can only get floats from memory, where they may as well be the integers of a union.
  bool isEvident(const llvm::Value *V) const { return Evident.contains(V); }

private:
  llvm::DenseSet<const llvm::Value *> Disguised, Evident;
};

/// Whether an operation with this effect on an operand passes its derivative on. A sum does so only
/// in plain sight, as elsewhere it more likely counts.
bool carriesThrough(const llvm::BinaryOperator &I, BitEffect Effect, const FloatBits &Bits);

} // namespace kinase

#endif
