// Partial evaluation of a loop's latch: what the next iteration starts with, and whether there is
// one, given the outcomes of some tests.
#ifndef KINASE_BROADCAST_SPECIALIZER_H
#define KINASE_BROADCAST_SPECIALIZER_H

#include "Broadcast/Indices.h"

#include <map>

namespace kinase {

struct Comparison {
  llvm::ICmpInst::Predicate Predicate;
  llvm::Value *LHS, *RHS;
};

/// The end of an iteration.
struct Transition {
  /// For each header phi, its next value.
  llvm::SmallVector<llvm::Value *, 8> Next;
  Outcome Exit;
  /// What must hold on entry to the loop for this to be right.
  llvm::SmallVector<Comparison, 2> Needs;

  bool alwaysExits() const;
  bool neverExits() const;
};

/// The values that it makes are drafts at the end of the latch, where they have no effect. Equal
/// drafts are the same instruction, and those still unused are erased with the specializer.
class Specializer {
public:
  /// The latch of `L` must exit.
  Specializer(const llvm::Loop &L, LoopAnalyses &A);
  Specializer(const Specializer &) = delete;
  ~Specializer();

  Transition specialize(llvm::ArrayRef<Outcome> Assumed);

  /// Whether, given `Assumed`, the exit test is poison whenever `Test` is. If so, a branch on
  /// `Test` adds no undefined behaviour.
  bool exitDependsOn(llvm::Value *Test, llvm::ArrayRef<Outcome> Assumed);

  /// Whether the outcome of `Test` follows from `Assumed`.
  static bool isSettled(llvm::Instruction &Test, llvm::ArrayRef<Outcome> Assumed);

private:
  struct Evaluation;

  llvm::Value *evaluate(llvm::Value *V, Evaluation &E, unsigned Depth = 0);
  llvm::Value *rebuild(llvm::Instruction &I, llvm::ArrayRef<llvm::Value *> Operands, Evaluation &E);
  std::optional<bool> proveAtHeader(Comparison Test, Evaluation &E) const;

  const llvm::Loop &L;
  LoopAnalyses &A;
  Outcome Exit;
  /// By original and operands.
  std::map<llvm::SmallVector<llvm::Value *, 4>, llvm::Instruction *> DraftOf;
  llvm::SmallVector<llvm::WeakVH, 16> Drafts;
};

} // namespace kinase

#endif
