// A shadow has to change together with its value, and the reverse sweep has to know the order in
// which threads got at it. So in a module that starts threads, an atomic access to what may be a
// float or an address is also made under the lock of OpenMP's atomics. It stays atomic, for the
// sake of code outside the derivative.
//
// Note [Stale exchanges]
// Equal values need not have equal derivatives, as after another thread has added a zero. So an
// exchange that is retried also fails if the place was written since this thread last accessed it.
#ifndef KINASE_LOWERING_ATOMICLOCKS_H
#define KINASE_LOWERING_ATOMICLOCKS_H

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// Comes before `expandExchanges`.
void lockAtomics(llvm::Function &F);

/// For an access that takes the place of `Whole`.
void inheritLock(llvm::Instruction &Part, const llvm::Instruction &Whole);

/// Whether an exchange that finds the expected value may go on to write.
llvm::Value *createIsCurrent(llvm::IRBuilderBase &B, llvm::AtomicCmpXchgInst &Exchange);

/// For a loop that starts with a constant guess at a float, and may fail: whether it has tried
/// once. A guess that is right by chance has the value but not the derivative. Null for other
/// exchanges.
llvm::Value *createHasLooked(llvm::AtomicCmpXchgInst &Exchange, const llvm::LoopInfo &Loops);

} // namespace kinase

#endif
