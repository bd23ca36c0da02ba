#include "Restore/Counts.h"

#include "llvm/Analysis/LazyValueInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

static std::optional<int64_t> smallConstant(const SCEV *S) {
  const auto *Known = dyn_cast<SCEVConstant>(S);
  return Known && Known->getAPInt().isSignedIntN(32) ? Known->getAPInt().trySExtValue()
                                                     : std::nullopt;
}

std::optional<CountedExit> findCountedExit(const Loop &L, ScalarEvolution &SE) {
  ICmpInst *Test = L.getLatchCmpInst();
  BasicBlock *Body = L.getHeader();
  if (!Test || !Test->isEquality() ||
      Test->isTrueWhenEqual() == (Body->getTerminator()->getSuccessor(0) == Body))
    return std::nullopt;
  Value *Tested = Test->getOperand(0), *End = Test->getOperand(1);
  if (L.isLoopInvariant(Tested))
    std::swap(Tested, End);
  std::optional<CountedExit> Found;
  for (PHINode &Phi : Body->phis()) {
    if (Phi.getType() != End->getType() || !L.isLoopInvariant(End))
      continue;
    auto DistanceTo = [&](Value *V) {
      return smallConstant(SE.getMinusSCEV(SE.getSCEV(V), SE.getSCEV(&Phi)));
    };
    Value *Next = Phi.getIncomingValueForBlock(Body);
    std::optional<int64_t> Step = DistanceTo(Next), Offset = DistanceTo(Tested);
    if (Offset && Step && *Step && (!Found || Next == Tested))
      Found = {&Phi, *Step, *Offset, End};
  }
  return Found;
}

/// LazyValueInfo forgets a test at the next loop, so the tests above the place are added.
static ConstantRange rangeAt(Value &V, Instruction &Place, FunctionAnalysisManager &Analyses) {
  constexpr unsigned MostBlocks = 64;
  Function &F = *Place.getFunction();
  const DominatorTree &Dominators = Analyses.getResult<DominatorTreeAnalysis>(F);
  ConstantRange Range =
      Analyses.getResult<LazyValueAnalysis>(F).getConstantRange(&V, &Place, /*UndefAllowed=*/false);
  const DomTreeNode *Above = Dominators[Place.getParent()]->getIDom();
  for (unsigned Count = 0; Above && Count < MostBlocks; Count++, Above = Above->getIDom()) {
    BasicBlock *From = Above->getBlock(), *IfTrue = nullptr, *IfFalse = nullptr;
    const APInt *Bound = nullptr;
    CmpPredicate Test;
    if (!match(From->getTerminator(), m_Br(m_ICmp(Test, m_Specific(&V), m_APInt(Bound)),
                                           m_BasicBlock(IfTrue), m_BasicBlock(IfFalse))))
      continue;
    ConstantRange Holds = ConstantRange::makeExactICmpRegion(Test, *Bound);
    for (BasicBlock *To : {IfTrue, IfFalse})
      if (IfTrue != IfFalse && Dominators.dominates(BasicBlockEdge(From, To), Place.getParent()))
        Range = Range.intersectWith(To == IfTrue ? Holds : Holds.inverse());
  }
  return Range;
}

const SCEV *knownAt(const SCEV *S, Instruction &Place, FunctionAnalysisManager &Analyses) {
  Function &F = *Place.getFunction();
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  ValueToSCEVMapTy Clamped;
  SCEVExprContains(S, [&](const SCEV *Part) {
    if (const auto *Leaf = dyn_cast<SCEVUnknown>(Part); Leaf && Part->getType()->isIntegerTy()) {
      ConstantRange Range = rangeAt(*Leaf->getValue(), Place, Analyses);
      Clamped[Leaf->getValue()] =
          SE.getUMinExpr(SE.getUMaxExpr(Part, SE.getConstant(Range.getUnsignedMin())),
                         SE.getConstant(Range.getUnsignedMax()));
    }
    return false;
  });
  return SCEVParameterRewriter::rewrite(S, SE, Clamped);
}

Value *beforeRounding(Value *Rounded, uint64_t Factor, Instruction &Place,
                      FunctionAnalysisManager &Analyses) {
  Value *Count = nullptr;
  const APInt *Mask = nullptr;
  if (!isPowerOf2_64(Factor))
    return nullptr;
  if (match(Rounded, m_Sub(m_Value(Count), m_And(m_Deferred(Count), m_SpecificInt(Factor - 1)))))
    return Count;
  if (!match(Rounded, m_And(m_Value(Count), m_APInt(Mask))) ||
      Mask->countr_zero() < Log2_64(Factor))
    return nullptr;
  // InstCombine takes the bits that it knows to be zero out of the mask.
  APInt Dropped = ~(*Mask | (Factor - 1));
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*Place.getFunction());
  KnownBits Bits = computeKnownBits(Count, SE.getDataLayout());
  Bits.Zero |= SE.getUnsignedRange(knownAt(SE.getSCEV(Count), Place, Analyses)).toKnownBits().Zero;
  return Dropped.isSubsetOf(Bits.Zero) ? Count : nullptr;
}

std::optional<uint64_t> residueOf(const SCEV *S, uint64_t Modulus, ScalarEvolution &SE) {
  unsigned Bits = Log2_64(Modulus);
  if (SE.getMinTrailingZeros(S) >= Bits)
    return 0;
  if (const auto *Known = dyn_cast<SCEVConstant>(S))
    return Known->getAPInt().urem(Modulus);
  if (const auto *Leaf = dyn_cast<SCEVUnknown>(S)) {
    KnownBits Low = computeKnownBits(Leaf->getValue(), SE.getDataLayout()).anyextOrTrunc(Bits);
    return Low.isConstant() ? Low.getConstant().tryZExtValue() : std::nullopt;
  }
  if (!isa<SCEVAddExpr, SCEVMulExpr, SCEVTruncateExpr>(S))
    return std::nullopt;
  uint64_t Result = isa<SCEVMulExpr>(S);
  for (const SCEV *Operand : S->operands()) {
    std::optional<uint64_t> Part = residueOf(Operand, Modulus, SE);
    if (!Part)
      return std::nullopt;
    Result = isa<SCEVMulExpr>(S) ? Result * *Part : Result + *Part;
  }
  return Result % Modulus;
}

namespace {

/// Finds ranges, given that of one expression. The optimiser narrows and shifts a test, so what it
/// tests may be deep inside the count that it is about.
struct RangeFinder {
  ConstantRange rangeOf(const SCEV *S) const {
    return byDistance(S).intersectWith(byOperands(S)).intersectWith(SE.getUnsignedRange(S));
  }

  ConstantRange anything(const SCEV *S) const {
    return ConstantRange::getFull(SE.getTypeSizeInBits(S->getType()));
  }

  ConstantRange byDistance(const SCEV *S) const {
    if (S->getType() != Tested->getType())
      return anything(S);
    if (const auto *Gap = dyn_cast<SCEVConstant>(SE.getMinusSCEV(S, Tested)))
      return Range.add(Gap->getAPInt());
    if (const auto *Sum = dyn_cast<SCEVConstant>(SE.getAddExpr(S, Tested)))
      return ConstantRange(Sum->getAPInt()).sub(Range);
    return anything(S);
  }

  ConstantRange byOperands(const SCEV *S) const {
    if (!isa<SCEVZeroExtendExpr, SCEVSignExtendExpr, SCEVAddExpr, SCEVUDivExpr, SCEVSMaxExpr,
             SCEVUMaxExpr>(S))
      return anything(S);
    ConstantRange Result = rangeOf(S->operands().front());
    unsigned Bits = SE.getTypeSizeInBits(S->getType());
    if (isa<SCEVCastExpr>(S))
      return isa<SCEVZeroExtendExpr>(S) ? Result.zeroExtend(Bits) : Result.signExtend(Bits);
    for (const SCEV *Operand : drop_begin(S->operands())) {
      ConstantRange Next = rangeOf(Operand);
      Result = isa<SCEVAddExpr>(S)    ? Result.add(Next)
               : isa<SCEVUDivExpr>(S) ? Result.udiv(Next)
               : isa<SCEVSMaxExpr>(S) ? Result.smax(Next)
                                      : Result.umax(Next);
    }
    return Result;
  }

  ScalarEvolution &SE;
  const SCEV *Tested;
  ConstantRange Range;
};

} // namespace

ConstantRange rangeOnEdge(const SCEV *S, BranchInst &Branch, const BasicBlock &To,
                          FunctionAnalysisManager &Analyses) {
  Function &F = *Branch.getFunction();
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  auto *Test = dyn_cast<ICmpInst>(Branch.getCondition());
  if (!Test || !Test->getOperand(0)->getType()->isIntegerTy())
    return SE.getUnsignedRange(S);
  CmpInst::Predicate Holds =
      Branch.getSuccessor(0) == &To ? Test->getPredicate() : Test->getInversePredicate();
  Value *Left = Test->getOperand(0);
  const SCEV *Tested = SE.getSCEV(Left), *Bound = SE.getSCEV(Test->getOperand(1));
  if (Holds == CmpInst::ICMP_EQ && !isa<SCEVConstant>(Bound)) {
    ConstantRange Zero(APInt::getZero(Left->getType()->getIntegerBitWidth()));
    return RangeFinder{SE, SE.getMinusSCEV(Tested, Bound), Zero}.rangeOf(S);
  }
  ConstantRange Range = ConstantRange::makeAllowedICmpRegion(Holds, SE.getUnsignedRange(Bound));
  Range = Range.intersectWith(rangeAt(*Left, Branch, Analyses));
  if (const SCEV *Zero = SE.getZero(Left->getType());
      Range.getLower().isZero() && SE.isKnownPredicateAt(CmpInst::ICMP_NE, Tested, Zero, &Branch))
    Range = Range.difference(Range.getLower());
  return RangeFinder{SE, Tested, Range}.rangeOf(S);
}

} // namespace kinase
