// Separates the step of an odometer from a carry that does more than arithmetic, and so cannot
// become selects: it may load the next extent, or store the sum of a row.
//
//   for (;;) {                                  for (;;) {
//     body(j, k);                                 for (j = 0; body(j, k), j != n; j++) {}
//     if (j != n) j++;                     =>     work();
//     else { work(); j = 0, k++; ... }            k++; ...
//   }                                           }
//
// The path of the step is sent past the latch, straight to the header. Loop simplification then
// makes two loops of the two back edges, with the one that leaves an index alone on the inside.

#include "Broadcast/Surgery.h"

#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

using namespace llvm;

namespace kinase {

/// Whether the latch does nothing but go back to the header when it is entered from `From`.
static bool onlyLoopsBack(BasicBlock *From, const Loop &L) {
  BasicBlock *Latch = L.getLoopLatch();
  if (&*Latch->getFirstNonPHIIt() != Latch->getTerminator())
    return false;
  std::optional<Outcome> Exit = exitOutcome(*Latch, L);
  return Exit ? Exit->Condition->DoPHITranslation(Latch, From) ==
                    ConstantInt::getBool(Latch->getContext(), !Exit->IsTrue)
              : Latch->getSingleSuccessor() != nullptr;
}

/// Whether tests on indices alone lead from the fork that the latch joins to `BB`.
static bool isChosenByIndices(BasicBlock *BB, const Loop &L, const LoopAnalyses &A) {
  BasicBlock *Fork = A.DT[L.getLoopLatch()]->getIDom()->getBlock();
  for (; BB && branchesOnIndices(*BB, L, A.LI); BB = BB->getSinglePredecessor())
    if (BB == Fork)
      return true;
  return false;
}

/// Whether the edge from `From` advances an index that another edge resets, and keeps a second.
static bool isStep(BasicBlock *From, const Loop &L, ScalarEvolution &SE) {
  BasicBlock *Latch = L.getLoopLatch();
  bool Advances = false, Keeps = false;
  for (PHINode &Phi : L.getHeader()->phis()) {
    auto *Join = dyn_cast<PHINode>(nextValue(Phi, L));
    if (!Join || Join->getParent() != Latch || !SE.isSCEVable(Phi.getType()))
      continue;
    Value *Next = Join->getIncomingValueForBlock(From);
    // A reset belongs to the carry out of some faster index.
    if (L.isLoopInvariant(Next))
      return false;
    Keeps |= Next == &Phi;
    Advances |= Next != &Phi && is_contained(Join->incoming_values(), startValue(Phi, L)) &&
                isKnownOnEntry(SE.getMinusSCEV(SE.getSCEV(Next), SE.getSCEV(&Phi)), L, SE);
  }
  return Advances && Keeps;
}

bool threadCarries(Loop &L, LoopAnalyses &A) {
  BasicBlock *Header = L.getHeader(), *Latch = L.getLoopLatch();
  if (Latch == Header || isInFallback(L) || !Latch->hasNPredecessorsOrMore(2) ||
      Latch->hasNPredecessorsOrMore(16))
    return false;
  auto Found = find_if(predecessors(Latch), [&](BasicBlock *From) {
    return count(successors(From), Latch) == 1 && onlyLoopsBack(From, L) &&
           isChosenByIndices(From, L, A) && isStep(From, L, A.SE);
  });
  if (Found == pred_end(Latch))
    return false;

  BasicBlock *From = *Found;
  forgetNest(L, A.SE);
  for (PHINode &Phi : Header->phis())
    Phi.addIncoming(nextValue(Phi, L)->DoPHITranslation(Latch, From), From);
  Latch->removePredecessor(From);
  From->getTerminator()->replaceSuccessorWith(Latch, Header);
  A.DT.applyUpdates({{DominatorTree::Insert, From, Header}, {DominatorTree::Delete, From, Latch}});
  simplifyLoop(&L, &A.DT, &A.LI, &A.SE, &A.AC, nullptr, /*PreserveLCSSA=*/false);
  return true;
}

} // namespace kinase
