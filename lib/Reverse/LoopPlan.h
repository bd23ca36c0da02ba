// Decides how each loop of a primal is reversed.
#ifndef KINASE_REVERSE_LOOPPLAN_H
#define KINASE_REVERSE_LOOPPLAN_H

#include "Core/Facts.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

struct LoopPlan {
  /// Its iterations may be reversed in any order, so they are from the first to the last: vector
  /// code then need not turn its lanes round.
  bool Upward = false;
  /// The only way by which its results are used: one arm of a select, or one operand of a minimum
  /// or maximum. Where that is not chosen, the loop is not reversed at all.
  llvm::Use *Gate = nullptr;
};

/// By the loop's header.
using LoopPlans = llvm::DenseMap<const llvm::BasicBlock *, LoopPlan>;

LoopPlans planLoops(const FunctionFacts &Facts, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
