// Which values of a function differ from lane to lane; the others are *uniform*.
//
// The sources are marked (see Core/Intrinsics.h), and whatever is computed from a varying value
// varies. Memory needs no analysis: what varies is only ever stored through a pointer that varies,
// which `findConflict` checks, so a load varies just if its address does.
#ifndef KINASE_LOOPS_VARIANCE_H
#define KINASE_LOOPS_VARIANCE_H

#include "Core/Derivative.h"

namespace kinase {

class Variance {
public:
  /// `F` has a lane signature.
  explicit Variance(const llvm::Function &F);

  bool varies(const llvm::Value *V) const;

  /// An instruction that can't be done for all lanes at once, nor for each alone: a branch on a
  /// varying value, or an effect that the lanes would share but do not agree on. Null if none.
  const llvm::Instruction *findConflict() const;

private:
  bool isSource(const llvm::Instruction &I) const;
  bool conflicts(const llvm::Instruction &I) const;

  const llvm::Function &F;
  llvm::DenseSet<const llvm::Value *> Varying;
};

/// The signature of the function that the value calls, if that has lanes.
std::optional<VaryingSignature> varyingSignatureOfCall(const llvm::Value &V);

} // namespace kinase

#endif
