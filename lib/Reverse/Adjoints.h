// The adjoints of SSA values while the reverse sweep is emitted.
//
// Within a block they are values, and null for zero. Those that cross blocks pass through locals,
// which are promoted later. So do their flags: see Note [Two kinds of zero].
#ifndef KINASE_REVERSE_ADJOINTS_H
#define KINASE_REVERSE_ADJOINTS_H

#include "Rules/Poles.h"
#include "Target/Target.h"

#include "llvm/ADT/MapVector.h"

namespace kinase {

class Adjoints {
public:
  Adjoints(const FunctionFacts &Facts, const Target &Machine, llvm::IRBuilderBase &B);

  /// Has the value's adjoint keep its flag even where that takes a reduction in a loop.
  void keepFlag(const llvm::Value *Old) { Flagged.insert(Old); }

  /// Does nothing for a value that is not active.
  void add(llvm::Value *Old, Change Term);
  /// Adds to one element of a vector, so that the others need no arithmetic.
  void addToElement(llvm::Value *Old, llvm::Value *Index, llvm::Value *Term);

  /// Returns the adjoint and makes it zero, as the reverse of the value's definition does.
  Change take(llvm::Value *Old);
  llvm::Value *takeOrZero(llvm::Value *Old);

  /// Must come before the builder leaves a block.
  void flush();

private:
  /// Where an adjoint is kept, and its flag if it keeps one.
  struct Local {
    llvm::AllocaInst *Sum = nullptr, *Idle = nullptr;
  };

  Local localFor(llvm::Value *Old);
  Change load(llvm::Value *Old);
  void store(llvm::IRBuilderBase &At, Local To, Change Sum) const;
  Change nothing(llvm::Value *Old) const;
  llvm::Type *floatTypeOfSum(llvm::Value *Old) const;
  Change sum(llvm::Value *Old, Change Left, Change Right);

  const FunctionFacts &Facts;
  const Target &Machine;
  llvm::IRBuilderBase &B;
  llvm::DenseSet<const llvm::Value *> Flagged;
  llvm::MapVector<llvm::Value *, Change> Pending;
  llvm::DenseMap<llvm::Value *, Local> Locals;
};

} // namespace kinase

#endif
