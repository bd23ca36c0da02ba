// Loads again what GVN carries from one iteration to the next:
//
//     p = x[0];                                   for (i = 0; i < n; i++)
//     for (i = 0; i < n; i++) {            =>       y[i] = x[i + 1] - x[i];
//       q = x[i + 1]; y[i] = q - p; p = q; }
//
// The carried float would tie the iterations to an order, and be taped.
#include "Restore/Steps.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace kinase {

/// Whether the loaded memory stays as it is on all ways to the end of `Last`, which the load
/// dominates.
static bool isCurrentAtEndOf(BasicBlock *Last, LoadInst &Load, AAResults &Aliases) {
  constexpr size_t MostBlocks = 128;
  auto Changes = [&](Instruction &I) {
    return I.mayWriteToMemory() && isModSet(Aliases.getModRefInfo(&I, MemoryLocation::get(&Load)));
  };
  SmallSetVector<BasicBlock *, 16> Between;
  Between.insert(Last);
  for (size_t Next = 0; Next < Between.size(); Next++) {
    BasicBlock *Block = Between[Next];
    bool HasLoad = Block == Load.getParent();
    if (Next == MostBlocks ||
        std::any_of(HasLoad ? Load.getIterator() : Block->begin(), Block->end(), Changes))
      return false;
    if (!HasLoad)
      Between.insert(pred_begin(Block), pred_end(Block));
  }
  return Load.isSimple();
}

static bool reload(PHINode &Phi, Loop &L, FunctionAnalysisManager &Analyses) {
  BasicBlock *Before = L.getLoopPredecessor(), *Body = L.getHeader();
  auto *First = dyn_cast<LoadInst>(Phi.getIncomingValueForBlock(Before));
  auto *Next = dyn_cast<LoadInst>(Phi.getIncomingValueForBlock(Body));
  if (!Phi.getType()->isFPOrFPVectorTy() || !First || !Next || !L.contains(Next) ||
      First->getPointerOperandType() != Next->getPointerOperandType())
    return false;
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*Body->getParent());
  AAResults &Aliases = Analyses.getResult<AAManager>(*Body->getParent());
  const auto *Places = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(Next->getPointerOperand()));
  if (!Places || Places->getLoop() != &L || !Places->isAffine() ||
      !isa<SCEVConstant>(Places->getOperand(1)) ||
      SE.getAddExpr(SE.getSCEV(First->getPointerOperand()), Places->getOperand(1)) !=
          Places->getStart() ||
      !isCurrentAtEndOf(Before, *First, Aliases) || !isCurrentAtEndOf(Body, *Next, Aliases))
    return false;

  IRBuilder<> B(&Phi);
  Value *Step = cast<SCEVConstant>(Places->getOperand(1))->getValue();
  PHINode *Offset = B.CreatePHI(Step->getType(), 2);
  B.SetInsertPoint(Body, Body->getFirstInsertionPt());
  B.SetCurrentDebugLocation(Next->getDebugLoc());
  Value *NextOffset = B.CreateAdd(Offset, Step);
  for (BasicBlock *From : Phi.blocks())
    Offset->addIncoming(From == Body ? NextOffset : Constant::getNullValue(Step->getType()), From);
  Value *Place = B.CreatePtrAdd(First->getPointerOperand(), Offset);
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
