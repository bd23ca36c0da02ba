// Finds the values whose adjoint is known before they are computed.
//
// That is so if, on every path, the value is only added up and scaled until it is returned or
// stored for the caller. Its adjoint is then the seed of that place times the same factors.
#ifndef KINASE_ANALYSIS_SEEDS_H
#define KINASE_ANALYSIS_SEEDS_H

#include "Analysis/Overwrites.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

namespace kinase {

class SeedFinder {
public:
  SeedFinder(const ActivityAnalysis &Activity, const Overwrites &Memory, const Instance &In,
             llvm::FunctionAnalysisManager &Analyses);

  /// The way from `V` to its seed, if all the factors on it can be computed before `At`.
  std::optional<SeedPath> find(llvm::Instruction &V, llvm::Instruction &At) const;

private:
  struct Walk;

  bool passesDerivative(const llvm::Use &U) const;
  bool isUsedFrom(const llvm::Value &V, const llvm::BasicBlock &Block,
                  llvm::BasicBlock::const_iterator Start) const;
  bool isKnownAt(const llvm::Value &Factor, const llvm::Instruction &At, const llvm::Loop *Left,
                 unsigned Depth = 0) const;
  bool follow(Walk &W, const llvm::Use &U, const llvm::Instruction &At) const;
  bool cross(Walk &W, const llvm::BasicBlock &From, const llvm::BasicBlock &To) const;

  const ActivityAnalysis &Activity;
  const Overwrites &Memory;
  const Instance &In;
  llvm::FunctionAnalysisManager &Analyses;
  const llvm::DominatorTree &Dominators;
  const llvm::LoopInfo &Loops;
  /// Bounds the instructions that one search looks at.
  mutable int Budget = 0;
};

} // namespace kinase

#endif
