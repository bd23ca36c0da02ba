// The adjoints of SSA values while the reverse sweep is emitted.
//
// Within a block they are values, and null for zero. Those that cross blocks pass through locals,
// which are promoted later.
#ifndef KINASE_REVERSE_ADJOINTS_H
#define KINASE_REVERSE_ADJOINTS_H

#include "Target/Target.h"

#include "llvm/ADT/MapVector.h"

namespace kinase {

class Adjoints {
public:
  Adjoints(const FunctionFacts &Facts, const Target &Machine, llvm::IRBuilderBase &B)
      : Facts(Facts), Machine(Machine), B(B) {}

  /// Does nothing for a value that is not active.
  void add(llvm::Value *Old, llvm::Value *Change);
  /// Adds to one element of a vector, so that the others need no arithmetic.
  void addToElement(llvm::Value *Old, llvm::Value *Index, llvm::Value *Change);

  /// Returns the adjoint and makes it zero, as the reverse of the value's definition does.
  llvm::Value *take(llvm::Value *Old);
  llvm::Value *takeOrZero(llvm::Value *Old);

  /// Must come before the builder leaves a block.
  void flush();

private:
  llvm::AllocaInst *localFor(llvm::Value *Old);
  llvm::Type *laneOfSum(llvm::Value *Old) const;
  llvm::Value *sum(llvm::Value *Old, llvm::Value *Left, llvm::Value *Right);

  const FunctionFacts &Facts;
  const Target &Machine;
  llvm::IRBuilderBase &B;
  llvm::MapVector<llvm::Value *, llvm::Value *> Pending;
  llvm::DenseMap<llvm::Value *, llvm::AllocaInst *> Locals;
};

} // namespace kinase

#endif
