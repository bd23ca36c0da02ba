// Loads again what GVN carries from one iteration to the next:
//
//     p = x[0];                                   for (i = 0; i < n; i++)
//     for (i = 0; i < n; i++) {            =>       y[i] = x[i + 1] - x[i];
//       q = x[i + 1]; y[i] = q - p; p = q; }
//
// The carried float would tie the iterations to an order, and be taped.
#include "Restore/Steps.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace kinase {

/// Whether `Last` is reached from the load in only one way, on which the loaded memory stays.
static bool isCurrentAtEndOf(BasicBlock *Last, LoadInst &Load, AAResults &Aliases) {
  constexpr unsigned MostBlocks = 8;
  for (unsigned Count = 0; Last && Count < MostBlocks; Count++, Last = Last->getSinglePredecessor())
    for (Instruction &I : reverse(*Last)) {
      if (&I == &Load)
        return Load.isSimple();
      if (I.mayWriteToMemory() && isModSet(Aliases.getModRefInfo(&I, MemoryLocation::get(&Load))))
        return false;
    }
  return false;
}

static bool reload(PHINode &Phi, Loop &L, FunctionAnalysisManager &Analyses) {
  BasicBlock *Before = L.getLoopPredecessor(), *Body = L.getHeader();
  auto *First = dyn_cast<LoadInst>(Phi.getIncomingValueForBlock(Before));
  auto *Next = dyn_cast<LoadInst>(Phi.getIncomingValueForBlock(Body));
  if (!Phi.getType()->isFPOrFPVectorTy() || !First || !Next ||
      First->getPointerOperandType() != Next->getPointerOperandType())
    return false;
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*Body->getParent());
  AAResults &Aliases = Analyses.getResult<AAManager>(*Body->getParent());
  const auto *Places = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(Next->getPointerOperand()));
  if (!Places || Places->getLoop() != &L || !Places->isAffine() ||
      SE.getAddExpr(SE.getSCEV(First->getPointerOperand()), Places->getOperand(1)) !=
          Places->getStart() ||
      !isCurrentAtEndOf(Before, *First, Aliases) || !isCurrentAtEndOf(Body, *Next, Aliases))
    return false;

  IRBuilder<> B(&Phi);
  PHINode *Place = B.CreatePHI(Next->getPointerOperandType(), 2);
  for (BasicBlock *From : Phi.blocks())
    Place->addIncoming((From == Body ? Next : First)->getPointerOperand(), From);
  B.SetInsertPoint(Body, Body->getFirstInsertionPt());
  B.SetCurrentDebugLocation(Next->getDebugLoc());
  LoadInst *Again =
      B.CreateAlignedLoad(Phi.getType(), Place, std::min(First->getAlign(), Next->getAlign()));
  Again->setAAMetadata(First->getAAMetadata().intersect(Next->getAAMetadata()));
  Phi.replaceAllUsesWith(Again);
  Phi.eraseFromParent();
  return true;
}

bool reloadCarried(Loop &L, FunctionAnalysisManager &Analyses) {
  bool Changed = false;
  // A phi may carry another one, which has to become a load first.
  for (bool Again = true; Again; Changed |= Again) {
    Again = false;
    for (PHINode &Phi : make_early_inc_range(L.getHeader()->phis()))
      Again |= reload(Phi, L, Analyses);
  }
  return Changed;
}

} // namespace kinase
