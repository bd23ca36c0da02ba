#include "Tape/Iterations.h"

#include "Loops/Summary.h"

using namespace llvm;

namespace kinase {

static const SCEV *lastIteration(const Loop &L, const BlockSet &Live, ScalarEvolution &SE) {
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

Iterations::Iterations(ArrayRef<Loop *> Loops, const BlockSet &Live, ScalarEvolution &SE) {
  std::vector<LoopSummary> Summaries;
  for (Loop *L : Loops)
    Summaries.emplace_back(*L, SE);
  for (Loop *L : Loops)
    Counters[L].first =
        createCounter(*L, Type::getInt64Ty(SE.getContext()), "iteration", /*NoSignedWrap=*/true);
  for (const LoopSummary &S : Summaries)
    if (const SCEV *Last = lastIteration(S.L, Live, SE); Last && S.isKnownOnEntry(Last))
      Counters[&S.L].second = S.expand(Last);
  for (const LoopSummary &S : reverse(Summaries))
    for (auto [Phi, Step] : S.Inductions) {
      IRBuilder<> B(Phi->getParent(), Phi->getParent()->getFirstInsertionPt());
      const auto *Steps = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(Phi));
      bool NoWrap = Steps && Steps->hasNoSignedWrap() && Step->getType() == B.getInt64Ty();
      ClosedForms[Phi] = advance(B, S.firstOf(Phi), S.expand(Step), counterOf(&S.L), NoWrap);
    }
}

PHINode *createExitValue(Value *V, BasicBlock *Exit) {
  PHINode *Phi = PHINode::Create(V->getType(), 1, V->getName() + ".last", Exit->begin());
  for (BasicBlock *From : predecessors(Exit))
    Phi->addIncoming(V, From);
  return Phi;
}

} // namespace kinase
