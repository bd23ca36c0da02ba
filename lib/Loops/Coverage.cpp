// A fill is a `memset` or `memcpy` of the block's size, or a loop that stores to each element in
// turn. Since it covers the whole block, the reads need no bounds: one outside it is undefined.
#include "Loops/Coverage.h"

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

/// ScalarEvolution drops the flags of a product that it shares between several places.
static bool cannotWrap(const SCEVMulExpr &Product, ScalarEvolution &SE) {
  SmallSetVector<Value *, 8> Parts;
  for (const SCEV *Factor : Product.operands())
    if (const auto *Leaf = dyn_cast<SCEVUnknown>(Factor))
      Parts.insert(Leaf->getValue());
  for (size_t Next = 0; Next < Parts.size(); Next++)
    for (User *U : Parts[Next]->users())
      if (match(U, m_NSWMul(m_Value(), m_Value())) && Parts.insert(U) && SE.getSCEV(U) == &Product)
        return true;
  return Product.hasNoSignedWrap() || Product.hasNoUnsignedWrap();
}

namespace {

/// A product without what changes no count that is positive: extensions, and a maximum with one.
struct Factors {
  Factors(ArrayRef<const SCEV *> Product, ScalarEvolution &SE) : SE(SE) {
    for (const SCEV *S : Product)
      multiply(S, /*Extended=*/false);
    sort(Others);
  }

  void multiply(const SCEV *S, bool Extended) {
    const auto *Product = dyn_cast<SCEVMulExpr>(S);
    const auto *Leaf = dyn_cast<SCEVUnknown>(S);
    if (const auto *Known = dyn_cast<SCEVConstant>(S))
      Constant *= Known->getAPInt().getLimitedValue();
    else if (Leaf && isa<FreezeInst>(Leaf->getValue()))
      multiply(SE.getSCEV(cast<FreezeInst>(Leaf->getValue())->getOperand(0)), Extended);
    else if (isa<SCEVZeroExtendExpr, SCEVSignExtendExpr>(S))
      multiply(S->operands().front(), /*Extended=*/true);
    else if (isa<SCEVSMaxExpr, SCEVUMaxExpr>(S) && S->operands().size() == 2 &&
             S->operands().front()->isOne())
      multiply(S->operands().back(), Extended);
    else if (Product && (!Extended || cannotWrap(*Product, SE)))
      for (const SCEV *Factor : Product->operands())
        multiply(Factor, Extended);
    else
      Others.push_back(S);
  }

  ScalarEvolution &SE;
  uint64_t Constant = 1;
  SmallVector<const SCEV *, 4> Others;
};

} // namespace

/// Whether the two products are equal if all their factors are positive.
static bool areSameProduct(ArrayRef<const SCEV *> One, ArrayRef<const SCEV *> Other,
                           ScalarEvolution &SE) {
  Factors Left(One, SE), Right(Other, SE);
  return Left.Constant == Right.Constant && Left.Others == Right.Others;
}

/// One more than the number of the last iteration. A loop over pointers has `(8n - 8) / 8` for
/// that.
static const SCEV *tripsOf(const SCEV *Last, ScalarEvolution &SE) {
  if (const auto *Quotient = dyn_cast<SCEVUDivExpr>(Last))
    if (const auto *Bytes =
            dyn_cast<SCEVMulExpr>(SE.getAddExpr(Quotient->getLHS(), Quotient->getRHS()));
        Bytes && Bytes->getOperand(0) == Quotient->getRHS()) {
      SmallVector<const SCEV *> Rest(drop_begin(Bytes->operands()));
      return SE.getMulExpr(Rest);
    }
  return SE.getAddExpr(Last, SE.getOne(Last->getType()));
}

std::optional<Traversal> findTraversal(Instruction &Access, const SCEV *Bytes,
                                       ScalarEvolution &SE) {
  const auto *Places = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(getLoadStorePointerOperand(&Access)));
  const SCEV *Size = SE.getConstant(
      Bytes->getType(), Access.getDataLayout().getTypeStoreSize(getLoadStoreType(&Access)));
  // A block with room for one element, even if there is none, is not empty when loops are skipped.
  if (!Places || SCEVExprContains(Bytes, IsaPred<SCEVMinMaxExpr>) ||
      Places->getStepRecurrence(SE) != Size || !Places->getLoop()->contains(&Access))
    return std::nullopt;
  for (Traversal Found = {};;) {
    const Loop *L = Places->getLoop();
    const auto *Outer = dyn_cast<SCEVAddRecExpr>(Places->getStart());
    const SCEV *Last = SE.getBackedgeTakenCount(L);
    if (isa<SCEVCouldNotCompute>(Last) || L->getExitingBlock() != L->getLoopLatch())
      return std::nullopt;
    ArrayRef<const SCEV *> Bounds = isa<SCEVUMinExpr>(Last) ? Last->operands() : ArrayRef(Last);
    const auto *Fitting = find_if(Bounds, [&](const SCEV *Bound) {
      return areSameProduct({Places->getStepRecurrence(SE), tripsOf(Bound, SE)},
                            Outer ? Outer->getStepRecurrence(SE) : Bytes, SE);
    });
    if (Fitting == Bounds.end() ||
        (Outer ? Outer->getLoop() != L->getParentLoop() : !isa<SCEVUnknown>(Places->getStart())))
      return std::nullopt;
    Found.Loops.push_back(L);
    Found.Extents.push_back(tripsOf(*Fitting, SE));
    Found.MayStopShort |= Bounds.size() > 1;
    if (!Outer) {
      Found.Start = cast<SCEVUnknown>(Places->getStart())->getValue();
      return Found;
    }
    Places = Outer;
  }
}

EdgeTest testOnEdge(const BasicBlock &From, const BasicBlock &To, ScalarEvolution &SE) {
  BasicBlock *IfTrue = nullptr, *IfFalse = nullptr;
  Value *Left = nullptr, *Right = nullptr;
  CmpPredicate Test;
  if (!match(const_cast<Instruction *>(From.getTerminator()),
             m_Br(m_ICmp(Test, m_Value(Left), m_Value(Right)), m_BasicBlock(IfTrue),
                  m_BasicBlock(IfFalse))) ||
      IfTrue == IfFalse)
    return {};
  CmpInst::Predicate Holds =
      IfTrue == &To ? CmpInst::Predicate(Test) : CmpInst::getInversePredicate(Test);
  if (match(Left, m_Zero())) {
    std::swap(Left, Right);
    Holds = CmpInst::getSwappedPredicate(Holds);
  }
  const SCEV *Gap = SE.getMinusSCEV(SE.getSCEV(Left), SE.getSCEV(Right));
  if (isa<SCEVCouldNotCompute>(Gap) || (Holds != CmpInst::ICMP_EQ && !match(Right, m_Zero())))
    return {};
  if (Holds == CmpInst::ICMP_EQ || Holds == CmpInst::ICMP_ULE)
    return {Gap, nullptr};
  return {nullptr, Holds == CmpInst::ICMP_SLE ? Gap : nullptr};
}

bool skipsEmpty(const BasicBlock &From, const BasicBlock &To, const SCEV *Trips,
                ScalarEvolution &SE) {
  auto [Zero, NotPositive] = testOnEdge(From, To, SE);
  return Zero ? !isa<SCEVConstant>(Zero) && Factors(Zero, SE).Others == Factors(Trips, SE).Others
              : NotPositive && areSameProduct(NotPositive, Trips, SE);
}

/// The blocks that an iteration can reach before it has run a loop that has `Trips`.
static SmallSetVector<const BasicBlock *, 16>
reachedBefore(const Loop &Fill, const SCEV *Trips, const Loop *Around, ScalarEvolution &SE) {
  SmallSetVector<const BasicBlock *, 16> Reached;
  Reached.insert(Around ? Around->getHeader() : &Fill.getHeader()->getParent()->getEntryBlock());
  for (size_t Next = 0; Next < Reached.size(); Next++)
    for (const BasicBlock *To : successors(Reached[Next]))
      if ((!Around || Around->contains(To)) && Reached[Next] != Fill.getLoopLatch() &&
          !skipsEmpty(*Reached[Next], *To, Trips, SE))
        Reached.insert(To);
  return Reached;
}

bool isFilledBeforeReads(Instruction &Allocation, const Loop *Around,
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
    std::optional<Traversal> Fill =
        isa<StoreInst>(Write) ? findTraversal(*Write, Bytes, SE) : std::nullopt;
    if (!Fill || !Fill->isOneWholeLoop() || !IsStart(Fill->Start))
      return false;
    const Loop &L = *Fill->Loops.front();
    if (&L == Around || (Around && !Around->contains(&L)) ||
        !Dominators.dominates(Write->getParent(), L.getLoopLatch()))
      return false;
    auto Unfilled = reachedBefore(L, Fill->Extents.front(), Around, SE);
    return none_of(Readers, [&](Instruction *Read) {
      return L.contains(Read) || Unfilled.contains(Read->getParent());
    });
  });
}

} // namespace kinase
