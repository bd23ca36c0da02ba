// A fill is a `memset` or `memcpy` of the block's size, or a loop that stores to each element in
// turn. Since it covers the whole block, the reads need no bounds: one outside it is undefined.
#include "Analysis/Coverage.h"

#include "Rules/LibraryFunctions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

const SCEV *bytesOf(Instruction &Allocation, ScalarEvolution &SE) {
  if (auto *Local = dyn_cast<AllocaInst>(&Allocation))
    return SE.getConstant(Type::getInt64Ty(SE.getContext()),
                          *Local->getAllocationSize(Local->getDataLayout()));
  const LibraryFunction &Known = *findLibraryFunction(cast<CallBase>(Allocation));
  const SCEV *Bytes = SE.getSCEV(Allocation.getOperand(Known.First));
  return Known.Second == LibraryFunction::None
             ? Bytes
             : SE.getMulExpr(Bytes, SE.getSCEV(Allocation.getOperand(Known.Second)));
}

/// Drops what changes no count that is positive: extensions, and a maximum with one.
static const SCEV *asPositive(const SCEV *Count) {
  if (isa<SCEVZeroExtendExpr, SCEVSignExtendExpr>(Count))
    return asPositive(Count->operands().front());
  if (isa<SCEVSMaxExpr, SCEVUMaxExpr>(Count) && Count->operands().size() == 2 &&
      Count->operands().front()->isOne())
    return asPositive(Count->operands().back());
  return Count;
}

/// Whether the edge is taken only if `Count` is not positive.
static bool skipsEmpty(const BasicBlock &From, const BasicBlock &To, const SCEV *Count,
                       ScalarEvolution &SE) {
  BasicBlock *IfTrue = nullptr, *IfFalse = nullptr;
  Value *Tested = nullptr;
  CmpPredicate Test;
  if (!match(const_cast<Instruction *>(From.getTerminator()),
             m_Br(m_c_ICmp(Test, m_Value(Tested), m_Zero()), m_BasicBlock(IfTrue),
                  m_BasicBlock(IfFalse))))
    return false;
  CmpInst::Predicate Holds =
      IfTrue == &To ? CmpInst::Predicate(Test) : CmpInst::getInversePredicate(Test);
  return IfTrue != IfFalse &&
         is_contained({CmpInst::ICMP_SLE, CmpInst::ICMP_ULE, CmpInst::ICMP_EQ}, Holds) &&
         asPositive(SE.getSCEV(Tested)) == Count;
}

/// The blocks that an iteration can reach before it has run a loop of `Count` trips.
static SmallSetVector<const BasicBlock *, 16>
reachedBefore(const Loop &Fill, const SCEV *Count, const Loop &Around, ScalarEvolution &SE) {
  SmallSetVector<const BasicBlock *, 16> Reached;
  Reached.insert(Around.getHeader());
  for (size_t Next = 0; Next < Reached.size(); Next++)
    for (const BasicBlock *To : successors(Reached[Next]))
      if (Around.contains(To) && Reached[Next] != Fill.getLoopLatch() &&
          !skipsEmpty(*Reached[Next], *To, Count, SE))
        Reached.insert(To);
  return Reached;
}

bool isFilledBeforeReads(Instruction &Allocation, const Loop &Around,
                         function_ref<bool(const Value *)> IsStart, ArrayRef<Instruction *> Writers,
                         ArrayRef<Instruction *> Readers, FunctionAnalysisManager &Analyses) {
  Function &F = *Allocation.getFunction();
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  const DominatorTree &Dominators = Analyses.getResult<DominatorTreeAnalysis>(F);
  const SCEV *Bytes = bytesOf(Allocation, SE);
  return any_of(Writers, [&](Instruction *Write) {
    if (auto *Bulk = dyn_cast<MemIntrinsic>(Write))
      return IsStart(Bulk->getRawDest()) && SE.getSCEV(Bulk->getLength()) == Bytes &&
             all_of(Readers, [&](Instruction *Read) { return Dominators.dominates(Write, Read); });
    const auto *Places = isa<StoreInst>(Write)
                             ? dyn_cast<SCEVAddRecExpr>(SE.getSCEV(Write->getOperand(1)))
                             : nullptr;
    if (!Places)
      return false;
    const Loop &L = *Places->getLoop();
    const auto *Start = dyn_cast<SCEVUnknown>(Places->getStart());
    const SCEV *Last = SE.getBackedgeTakenCount(&L);
    const SCEV *Size = SE.getConstant(Bytes->getType(),
                                      F.getDataLayout().getTypeStoreSize(getLoadStoreType(Write)));
    if (&L == &Around || !Around.contains(&L) || !Start || !IsStart(Start->getValue()) ||
        Places->getStepRecurrence(SE) != Size || isa<SCEVCouldNotCompute>(Last) ||
        L.getExitingBlock() != L.getLoopLatch() ||
        !Dominators.dominates(Write->getParent(), L.getLoopLatch()))
      return false;
    const SCEV *Trips = SE.getAddExpr(Last, SE.getOne(Last->getType())),
               *Count = SE.getUDivExactExpr(Bytes, Size);
    if (const auto *Product = dyn_cast<SCEVMulExpr>(Bytes);
        Product && Product->getNumOperands() == 2 && Product->getOperand(0) == Size)
      Count = Product->getOperand(1);
    if (asPositive(Trips) != asPositive(Count) &&
        SE.getTruncateOrZeroExtend(Trips, Count->getType()) != Count)
      return false;
    auto Unfilled = reachedBefore(L, asPositive(Count), Around, SE);
    return none_of(Readers, [&](Instruction *Read) {
      return L.contains(Read) || Unfilled.contains(Read->getParent());
    });
  });
}

} // namespace kinase
