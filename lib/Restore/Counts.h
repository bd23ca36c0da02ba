// How the unroller and the vectoriser split a trip count between a wide loop and its remainder.
#ifndef KINASE_RESTORE_COUNTS_H
#define KINASE_RESTORE_COUNTS_H

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Instructions.h"

namespace kinase {

/// A loop of one block leaves when `Counter + Offset == End`.
struct CountedExit {
  llvm::PHINode *Counter;
  int64_t Step, Offset;
  llvm::Value *End;
};
std::optional<CountedExit> findCountedExit(const llvm::Loop &L, llvm::ScalarEvolution &SE);

/// An expression that equals `S` at this place, with the bounds that tests before it have set.
const llvm::SCEV *knownAt(const llvm::SCEV *S, llvm::Instruction &Place,
                          llvm::FunctionAnalysisManager &Analyses);

/// The number that gives `Rounded` when it is rounded down to a multiple of `Factor`, or null.
llvm::Value *beforeRounding(llvm::Value *Rounded, uint64_t Factor, llvm::Instruction &Place,
                            llvm::FunctionAnalysisManager &Analyses);

/// `S` modulo a power of two, if that is a constant.
std::optional<uint64_t> residueOf(const llvm::SCEV *S, uint64_t Modulus, llvm::ScalarEvolution &SE);

/// The values that `S` may have when a conditional branch goes to `To`.
llvm::ConstantRange rangeOnEdge(const llvm::SCEV *S, llvm::BranchInst &Branch,
                                const llvm::BasicBlock &To,
                                llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
