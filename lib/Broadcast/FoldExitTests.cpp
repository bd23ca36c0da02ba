// Replaces a compound or uncountable exit test by one comparison of a new counter.
//
//   while (!(j > MAX - 1 || j + 1 > n || j == n))   =>   while (count != last)
//
// `last` is the closed form that ExitCount gives, which is exact for every value of the bounds. It
// needs no entry condition unless the test might never succeed. In that case, if no other exit is
// sure to come first, the loop is versioned and the endless case keeps the original.

#include "Broadcast/ExitCount.h"
#include "Broadcast/Surgery.h"

#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace kinase {

/// Whether `L` ends before the iteration whose number stands for "never".
static bool endsInTime(const Loop &L, ScalarEvolution &SE) {
  const SCEV *Most = SE.getSymbolicMaxBackedgeTakenCount(&L);
  return !isa<SCEVCouldNotCompute>(Most) &&
         SE.getUnsignedRangeMax(SE.applyLoopGuards(Most, &L)).ult(UINT64_MAX);
}

static bool foldExitTest(BasicBlock &BB, Loop &L, LoopAnalyses &A) {
  std::optional<Outcome> Exit = exitOutcome(BB, L);
  if (!Exit || A.LI.getLoopFor(&BB) != &L || !A.DT.dominates(&BB, L.getLoopLatch()))
    return false;
  bool IsLatch = &BB == L.getLoopLatch();
  bool IsCounted = !isa<SCEVCouldNotCompute>(A.SE.getExitCount(&L, &BB));
  if (IsCounted && (!IsLatch || isa<ICmpInst>(Exit->Condition)))
    return false;
  ExitCount Count(L, A);
  if (!Count.addExit(*Exit) || Count.isInvariant() || (IsCounted && !Count.isCompound()))
    return false;
  bool MayBeEndless = !Count.isFinite() && !endsInTime(L, A.SE);
  if (MayBeEndless && (IsCounted || !IsLatch || !canVersion(L)))
    return false;

  Value *Last = Count.expand();
  if (MayBeEndless) {
    IndexBuilder B(L.getLoopPreheader());
    markAsFallback(versionLoop(L, B.CreateICmpNE(Last, B.getInt64(-1), "ends"), A));
  }
  setCountedExit(BB, L, Last);
  forgetNest(L, A.SE);
  return true;
}

bool foldExitTests(Loop &L, LoopAnalyses &A) {
  // Each exit that is folded makes ScalarEvolution count all of them again.
  constexpr unsigned MaxEarlyExits = 16;
  SmallVector<BasicBlock *, 4> Exiting;
  L.getExitingBlocks(Exiting);
  erase(Exiting, L.getLoopLatch());
  // The latch goes first, since its count bounds the others.
  bool Changed = foldExitTest(*L.getLoopLatch(), L, A);
  if (Exiting.size() <= MaxEarlyExits)
    for (BasicBlock *BB : Exiting)
      Changed |= foldExitTest(*BB, L, A);
  return Changed;
}

} // namespace kinase
