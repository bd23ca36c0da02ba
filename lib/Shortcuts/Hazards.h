// What may go wrong if code runs where the program has skipped it.
//
// It must have no effect but on memory, and must not fault or go on for ever. Some of that is
// decided here, and the rest is left to tests as it runs.
#ifndef KINASE_SHORTCUTS_HAZARDS_H
#define KINASE_SHORTCUTS_HAZARDS_H

#include "Core/CallRule.h"
#include "Support/Leaves.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

namespace kinase::shortcuts {

/// Whether each exit of the loop is decided by a comparison of floats.
bool endsByFloatsAlone(const llvm::Loop &L);

class Hazards {
public:
  Hazards(const Registry &Registered, Mode M, llvm::FunctionAnalysisManager &Analyses)
      : Registered(Registered), M(M), Analyses(Analyses) {}

  /// Whether the instruction has no effect that can't be undone.
  bool isReversible(const llvm::Instruction &I) const;

  /// Whether it may have an index that is invalid where `Test`, a branch before it, skips it and
  /// goes to `Instead`. Without one, the whole function is what is skipped.
  bool mayStray(llvm::Instruction &I, const llvm::Instruction *Test = nullptr,
                llvm::BasicBlock *Instead = nullptr) const;

  /// The rule of a call that tells which memory it writes. Otherwise null.
  const CallRule *measuringRuleOf(const llvm::CallBase &Call) const;

  /// The pointers that must not be null, and the indices that must not be negative, as it runs.
  Values mustBeValidFor(llvm::Instruction &I) const;

  /// What the edge uses up of a trial's fuel: nothing unless it repeats a loop that may not end.
  uint64_t fuelFor(const llvm::BasicBlock &From, const llvm::BasicBlock &To) const;

  /// The integers that are added up in the addresses of the instruction.
  Values indicesOf(llvm::Instruction &I) const;

  /// Whether two loads or stores use different elements of one array, if only for most indices.
  bool areApart(llvm::Instruction &A, llvm::Instruction &B) const;

  /// See `findJoin`.
  llvm::BasicBlock *joinOf(llvm::BranchInst &Branch) const;

  llvm::LoopInfo &loopsOf(const llvm::Function &F) const;
  llvm::DominatorTree &dominatorsOf(const llvm::Function &F) const;

private:
  void findTerms(llvm::Value *V, Values &Terms, unsigned Depth) const;
  bool isUsedBefore(llvm::Value &Index, const llvm::Instruction &Test) const;
  bool isUsedIn(llvm::LoadInst &Index, llvm::BasicBlock &Block) const;
  bool hasLoadedLength(const llvm::Loop &L) const;
  bool isPadding(const llvm::LoadInst &Index, const llvm::Instruction *Test) const;

  const Registry &Registered;
  Mode M;
  llvm::FunctionAnalysisManager &Analyses;
  mutable llvm::DenseMap<const llvm::BranchInst *, llvm::BasicBlock *> Joins;
};

} // namespace kinase::shortcuts

#endif
