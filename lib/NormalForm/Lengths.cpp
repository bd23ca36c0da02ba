#include "NormalForm/Lengths.h"

#include "Loops/Coverage.h"
#include "Loops/Temporaries.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

/// Whether each operand of the phi equals the address, on the edge that it comes by.
static bool alwaysEquals(PHINode &Phi, GetElementPtrInst &Address, ScalarEvolution &SE) {
  return all_of(Phi.incoming_values(), [&](Use &Incoming) {
    const SCEV *Gap = SE.getMinusSCEV(SE.getSCEV(&Address), SE.getSCEV(Incoming));
    if (isa<SCEVCouldNotCompute>(Gap) || Gap->isZero() || Gap->getType()->isPointerTy())
      return Gap->isZero();
    const SCEV *Zero = testOnEdge(*Phi.getIncomingBlock(Incoming), *Phi.getParent(), SE).Zero;
    return Zero && Zero->getType() == Gap->getType() &&
           Gap == SE.getMulExpr(SE.getSizeOfExpr(Gap->getType(), Address.getSourceElementType()),
                                Zero);
  });
}

/// Replaces a phi by an earlier element address with the same base, where that is all it can be.
static bool recoverEnd(PHINode &Phi, ScalarEvolution &SE, const DominatorTree &Dominators) {
  constexpr unsigned MostUsers = 64;
  const auto *Base = dyn_cast<SCEVUnknown>(SE.getPointerBase(SE.getSCEV(Phi.getIncomingValue(0))));
  if (!Base || !isa<Instruction>(Base->getValue()) || Base->getValue()->hasNUsesOrMore(MostUsers))
    return false;
  for (User *U : Base->getValue()->users())
    if (auto *End = dyn_cast<GetElementPtrInst>(U);
        End && End->getType() == Phi.getType() && !End->hasAllConstantIndices() &&
        Dominators.properlyDominates(End->getParent(), Phi.getParent()) &&
        alwaysEquals(Phi, *End, SE)) {
      SE.forgetValue(&Phi);
      Phi.replaceAllUsesWith(End);
      return true;
    }
  return false;
}

/// Turns `&p[n] - p` into a multiple of `n`.
static bool recoverDistance(Instruction &I) {
  Value *To = nullptr, *From = nullptr;
  auto *End = match(&I, m_Sub(m_PtrToInt(m_Value(To)), m_PtrToInt(m_Value(From))))
                  ? dyn_cast<GetElementPtrInst>(To)
                  : nullptr;
  if (!End || End->getPointerOperand() != From || !End->isInBounds() || End->getNumIndices() != 1 ||
      End->getOperand(1)->getType() != I.getType() || I.getType()->isVectorTy())
    return false;
  uint64_t Size = I.getDataLayout().getTypeAllocSize(End->getSourceElementType());
  I.replaceAllUsesWith(
      IRBuilder<>(&I).CreateNSWMul(End->getOperand(1), ConstantInt::get(I.getType(), Size)));
  return true;
}

bool recoverLengths(Function &F, FunctionAnalysisManager &Analyses) {
  if (none_of(instructions(F), isHeapAllocation))
    return false;
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(F);
  const DominatorTree &Dominators = Analyses.getResult<DominatorTreeAnalysis>(F);
  bool Changed = false;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (PHINode &Phi : Block->phis())
      if (Phi.getType()->isPointerTy() && Phi.getNumIncomingValues() > 1 &&
          !Loops.isLoopHeader(Block) && all_of(Phi.incoming_values(), [&](Value *V) {
            const Loop *Own =
                isa<Instruction>(V) ? Loops[cast<Instruction>(V)->getParent()] : nullptr;
            return !Own || Own->contains(Block);
          }))
        Changed |= recoverEnd(Phi, SE, Dominators);
  for (Instruction &I : instructions(F))
    Changed |= recoverDistance(I);
  if (Changed)
    Analyses.invalidate(F, PreservedAnalyses::allInSet<CFGAnalyses>());
  return Changed;
}

} // namespace kinase
