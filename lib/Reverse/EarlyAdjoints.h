// The part of the reverse sweep that is done during the forward one: taking the seeds of late
// stores, and the gradients of early calls (see `Timing`).
#ifndef KINASE_REVERSE_EARLYADJOINTS_H
#define KINASE_REVERSE_EARLYADJOINTS_H

#include "Reverse/Adjoints.h"
#include "Shadow/ShadowedBody.h"

#include "llvm/IR/Dominators.h"

namespace kinase {

class EarlyAdjoints {
public:
  EarlyAdjoints(const Emission &E, ShadowedBody &Body) : Facts(*E.Key.Facts), Body(Body) {}

  /// Comes before any other instruction is emitted.
  void takeSeeds();
  void emitCall(llvm::CallBase &Old);

  /// Adds what has been found early and is due at an instruction of the reverse sweep. Says whether
  /// that is all of its reverse.
  bool handOver(llvm::Instruction &Old, Adjoints &Sums) const;

  void finishLateStores(llvm::Instruction &End) const;

private:
  llvm::Value *factorAt(llvm::IRBuilderBase &B, llvm::Value *Old, const llvm::Instruction &Call);
  llvm::Value *adjointOf(llvm::IRBuilderBase &B, const SeedPath &Path,
                         const llvm::Instruction &Call);
  void sumOverIterations(llvm::CallBase &Old, llvm::Value *Argument, llvm::Value *Gradient);

  const FunctionFacts &Facts;
  ShadowedBody &Body;
  std::optional<llvm::DominatorTree> Dominators;
  /// Old values, and what the forward sweep has found to add to their adjoints.
  using Changes = llvm::SmallVector<std::pair<llvm::Value *, llvm::Value *>, 1>;
  llvm::DenseMap<const llvm::Instruction *, Changes> Due;
};

} // namespace kinase

#endif
