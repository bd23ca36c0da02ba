#include "Tape/Iterations.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

static PHINode *createCounter(Loop &L) {
  IRBuilder<> B(L.getHeader(), L.getHeader()->begin());
  PHINode *Counter = B.CreatePHI(B.getInt64Ty(), 2, "iteration");
  B.SetInsertPoint(L.getLoopLatch()->getTerminator());
  Value *Next = B.CreateAdd(Counter, B.getInt64(1), "", true, true);
  for (BasicBlock *From : predecessors(L.getHeader()))
    Counter->addIncoming(L.contains(From) ? Next : B.getInt64(0), From);
  return Counter;
}

static const SCEV *lastIteration(Loop &L, const BlockSet &Live, ScalarEvolution &SE) {
  SmallVector<Loop::Edge> Exits;
  L.getExitEdges(Exits);
  const SCEV *Last = nullptr;
  Type *Int64 = Type::getInt64Ty(SE.getContext());
  for (auto [From, To] : Exits) {
    if (!Live.contains(To))
      continue;
    const SCEV *Count = SE.getExitCount(&L, From);
    if (isa<SCEVCouldNotCompute>(Count) || From->getTerminator()->getNumSuccessors() != 2)
      return nullptr;
    Count = SE.getTruncateOrZeroExtend(Count, Int64);
    Last = Last ? SE.getUMinExpr(Last, Count, /*Sequential=*/true) : Count;
  }
  return Last;
}

static Value *expandOnEntry(const SCEV *S, Loop &L, SCEVExpander &Expander) {
  Instruction *Entry = L.getLoopPreheader()->getTerminator();
  return S && Expander.isSafeToExpandAt(S, Entry) ? Expander.expandCodeFor(S, nullptr, Entry)
                                                  : nullptr;
}

static Value *createClosedForm(PHINode &Phi, const SCEVAddRecExpr &Steps, Value *Step,
                               PHINode *Counter) {
  IRBuilder<> B(Phi.getParent(), Phi.getParent()->getFirstInsertionPt());
  Value *Start = Phi.getIncomingValueForBlock(Steps.getLoop()->getLoopPreheader());
  Value *Distance = B.CreateMul(B.CreateZExtOrTrunc(Counter, Step->getType()), Step);
  if (Phi.getType()->isPointerTy())
    return B.CreatePtrAdd(Start, Distance);
  bool IsWide = Step->getType() == Counter->getType();
  return B.CreateAdd(Start, Distance, "", false, IsWide && Steps.hasNoSignedWrap());
}

Iterations::Iterations(ArrayRef<Loop *> Loops, const BlockSet &Live, ScalarEvolution &SE) {
  SCEVExpander Expander(SE, "trips");
  for (Loop *L : Loops)
    Counters[L].first = createCounter(*L);
  for (Loop *L : Loops)
    Counters[L].second = expandOnEntry(lastIteration(*L, Live, SE), *L, Expander);
  for (Loop *L : reverse(Loops))
    for (PHINode &Phi : L->getHeader()->phis()) {
      if (&Phi == counterOf(L) || !SE.isSCEVable(Phi.getType()))
        continue;
      const auto *Steps = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(&Phi));
      if (Steps && Steps->getLoop() == L && Steps->isAffine())
        if (Value *Step = expandOnEntry(Steps->getOperand(1), *L, Expander))
          ClosedForms[&Phi] = createClosedForm(Phi, *Steps, Step, counterOf(L));
    }
}

PHINode *createExitValue(Value *V, BasicBlock *Exit) {
  PHINode *Phi = PHINode::Create(V->getType(), 1, V->getName() + ".last", Exit->begin());
  for (BasicBlock *From : predecessors(Exit))
    Phi->addIncoming(V, From);
  return Phi;
}

} // namespace kinase
