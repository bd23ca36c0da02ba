// Says what differs between the terms of a batch.
//
// A value *varies* if it may differ from lane to lane. Memory that the term allocates is *private*:
// each lane has its own, interleaved with the others' element by element, so one pointer that does
// not vary leads to a vector. All other memory is only read.
#ifndef KINASE_REWRITES_VARIATION_H
#define KINASE_REWRITES_VARIATION_H

#include "NormalForm/ControlFlow.h"

#include "llvm/ADT/SetVector.h"

namespace kinase {

using LoadSet = llvm::SmallPtrSet<const llvm::Value *, 4>;

class Variation {
public:
  /// The first `Varying` parameters vary.
  Variation(llvm::Function &Term, unsigned Varying);

  bool varies(const llvm::Value *V) const { return Varying.contains(V); }
  bool isPrivate(const llvm::Value *Pointer) const { return Private.contains(Pointer); }
  /// Whether this subtracts one private address from another.
  bool isPrivateDistance(const llvm::Value *V) const;

  /// The loads of shared memory whose lanes read neighbouring elements, if the parameters differ
  /// by these steps from one lane to the next.
  LoadSet findConsecutiveLoads(llvm::ArrayRef<llvm::Value *> Steps,
                               llvm::ScalarEvolution &SE) const;

  /// Whether all lanes take the same branches, and do only what vectors can.
  bool canRunInStep() const;

private:
  bool keepsPrivate(const llvm::Instruction &I) const;
  bool canWiden(const llvm::Instruction &I) const;

  llvm::Function &Term;
  BlockSet Live;
  llvm::SetVector<const llvm::Value *> Varying, Private;
};

} // namespace kinase

#endif
