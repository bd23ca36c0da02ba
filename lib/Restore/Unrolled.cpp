#include "Restore/Unrolled.h"

#include "Restore/Steps.h"

#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

static bool isUnrollFactor(uint64_t Factor) {
  constexpr uint64_t MostCopies = 16;
  return Factor > 1 && Factor <= MostCopies && isPowerOf2_64(Factor);
}

/// The main loop counts from zero to the rounded trip count, which this returns.
static const SCEV *matchEpilogue(UnrolledLoop &Shape, Value *Start, ScalarEvolution &SE,
                                 FunctionAnalysisManager &Analyses) {
  CountedExit &Exit = Shape.Exit;
  if (!match(Start, m_Zero()) || Exit.Offset != Exit.Step || !isUnrollFactor(Exit.Step))
    return nullptr;
  Shape.Factor = Exit.Step;
  Shape.Count = beforeRounding(Exit.End, Shape.Factor, *Shape.Guard->getTerminator(), Analyses);
  if (!Shape.Count)
    return nullptr;
  Exit = {Exit.Counter, 1, 1, Shape.Count};
  return SE.getSCEV(Shape.Count);
}

/// Reads the count and the factor from the test for whether there is a remainder.
static bool matchRemainderTest(UnrolledLoop &Shape) {
  auto *Branch = dyn_cast<BranchInst>(Shape.Entry->getTerminator());
  if (!Branch || Branch->isUnconditional())
    return false;
  uint64_t Mask = 1;
  CmpPredicate Any;
  if (!match(Branch->getCondition(), m_Trunc(m_Value(Shape.Count))) &&
      !match(Branch->getCondition(),
             m_ICmp(Any, m_And(m_Value(Shape.Count), m_ConstantInt(Mask)), m_Constant())))
    return false;
  Shape.Factor = Mask + 1;
  return isUnrollFactor(Mask + 1);
}

/// The main loop keeps the test of the source. Returns the trip count that this gives.
static const SCEV *matchPrologue(UnrolledLoop &Shape, Value *Start, ScalarEvolution &SE,
                                 const DominatorTree &Dominators) {
  auto *Resumed = dyn_cast<PHINode>(Start);
  if (!Resumed || Resumed->getParent() != Shape.Guard)
    return nullptr;
  Shape.Entry = Dominators[Shape.Guard]->getIDom()->getBlock();
  CountedExit &Exit = Shape.Exit;
  if (Resumed->getBasicBlockIndex(Shape.Entry) < 0 || !matchRemainderTest(Shape) ||
      Exit.Step % int64_t(Shape.Factor) || !Dominators.dominates(Exit.End, &Shape.Guard->front()))
    return nullptr;
  Exit.Step /= int64_t(Shape.Factor);
  Exit.Offset -= Exit.Step * int64_t(Shape.Factor - 1);

  Type *Ty = SE.getEffectiveSCEVType(Start->getType());
  auto NumberOf = [&](Value *V) {
    return V->getType()->isPointerTy() ? SE.getPtrToIntExpr(SE.getSCEV(V), Ty) : SE.getSCEV(V);
  };
  const SCEV *First = NumberOf(Resumed->getIncomingValueForBlock(Shape.Entry));
  const SCEV *End = NumberOf(Exit.End);
  if (isa<SCEVCouldNotCompute>(First) || isa<SCEVCouldNotCompute>(End))
    return nullptr;
  First = SE.getAddExpr(First, SE.getConstant(Ty, Exit.Offset, /*isSigned=*/true));
  const SCEV *Way = Exit.Step > 0 ? SE.getMinusSCEV(End, First) : SE.getMinusSCEV(First, End);
  const SCEV *Trips =
      SE.getAddExpr(SE.getUDivExpr(Way, SE.getConstant(Ty, std::abs(Exit.Step))), SE.getOne(Ty));

  // Only the low bits matter, and a test of them may be made in any width.
  Type *Low = IntegerType::get(Ty->getContext(), Log2_32(Shape.Factor));
  const SCEV *Count = SE.getTruncateOrZeroExtend(SE.getSCEV(Shape.Count), Ty);
  std::optional<uint64_t> Excess = residueOf(SE.getMinusSCEV(Trips, Count), Shape.Factor, SE);
  if (!Excess)
    Excess = residueOf(
        SE.getMinusSCEV(SE.getTruncateOrNoop(Trips, Low), SE.getTruncateOrNoop(Count, Low)),
        Shape.Factor, SE);
  Shape.Excess = Excess.value_or(0);
  return Excess ? Trips : nullptr;
}

std::optional<UnrolledLoop> findUnrolled(const Loop &L, FunctionAnalysisManager &Analyses) {
  BasicBlock *Body = L.getHeader(), *Before = L.getLoopPredecessor();
  Function &F = *Body->getParent();
  BasicBlock *ToBody = Before->getSingleSuccessor() ? &startOfApproach(L) : Body;
  BasicBlock *Guard = ToBody == Body ? Before : ToBody->getSinglePredecessor();
  auto *Branch = Guard ? dyn_cast<BranchInst>(Guard->getTerminator()) : nullptr;
  if (!Branch || Branch->isUnconditional())
    return std::nullopt;
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  std::optional<CountedExit> Exit = findCountedExit(L, SE);
  // A narrow counter may be meant to wrap.
  constexpr unsigned FewestBits = 32;
  if (!Exit || std::abs(Exit->Step) == 1 || SE.getTypeSizeInBits(Exit->End->getType()) < FewestBits)
    return std::nullopt;

  BasicBlock *PastBody = Branch->getSuccessor(Branch->getSuccessor(0) == ToBody);
  UnrolledLoop Shape = {Body, Guard, Guard, nullptr, ToBody, PastBody, 0, *Exit, nullptr};
  Value *Start = Exit->Counter->getIncomingValueForBlock(Before);
  const SCEV *Trips = matchEpilogue(Shape, Start, SE, Analyses);
  if (!Trips)
    Trips = matchPrologue(Shape, Start, SE, Analyses.getResult<DominatorTreeAnalysis>(F));
  if (!Trips)
    return std::nullopt;
  ConstantRange Short = rangeOnEdge(Trips, *Branch, *PastBody, Analyses);
  if (Short.getUnsignedMin().isZero() || Short.getUnsignedMax().uge(Shape.Factor))
    return std::nullopt;
  const DomTreeNode *Join = Analyses.getResult<PostDominatorTreeAnalysis>(F)[Guard]->getIDom();
  // In LLVM 19 both ways meet before they test for an epilogue.
  if (!Shape.hasPrologue() && Join->getBlock() == PastBody)
    Join = Join->getIDom();
  Shape.Join = Join->getBlock();
  return Shape.Join ? std::optional(Shape) : std::nullopt;
}

} // namespace kinase
