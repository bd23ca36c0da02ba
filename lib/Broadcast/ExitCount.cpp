// ScalarEvolution gives up on a compound test if it cannot count one part, and it cannot count a
// part that might never succeed, such as `i + 1 > n` beside the test that keeps it from wrapping.
// Here "never" is a count like any other, the largest, and the whole is the minimum of its parts.
//
// An index that moves by 1 visits every value of its type, and the values that pass a comparison
// form an interval. So the count is 0 if the start passes, "never" if the interval is empty, and
// otherwise the distance to the near end of the interval. An index that moves by a power of two
// meets its bound if the distance is a multiple of the step.

#include "Broadcast/ExitCount.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

constexpr unsigned MaxTestDepth = 8;
constexpr unsigned MaxPhiDepth = 2;

/// Whether the edge is taken only if `Residue`, a truncated value, is zero.
static bool isZeroOnEdge(const SCEV *Residue, BasicBlock *From, BasicBlock *To,
                         ScalarEvolution &SE) {
  while (From->getSingleSuccessor() && From->getSinglePredecessor())
    To = std::exchange(From, From->getSinglePredecessor());
  CmpPredicate Predicate;
  Value *X, *Y;
  BasicBlock *IfTrue, *IfFalse;
  if (!match(From->getTerminator(),
             m_Br(m_ICmp(Predicate, m_Value(X), m_Value(Y)), IfTrue, IfFalse)) ||
      !ICmpInst::isEquality(Predicate) || !X->getType()->isIntegerTy() ||
      To == (Predicate == ICmpInst::ICMP_EQ ? IfFalse : IfTrue) ||
      X->getType()->getIntegerBitWidth() < Residue->getType()->getIntegerBitWidth())
    return false;
  const SCEV *Zero =
      SE.getTruncateOrNoop(SE.getMinusSCEV(SE.getSCEV(X), SE.getSCEV(Y)), Residue->getType());
  return Residue == Zero || Residue == SE.getNegativeSCEV(Zero);
}

/// Truncates term by term, which lets terms cancel that ScalarEvolution would keep together.
static const SCEV *truncateTerms(const SCEV *S, Type *Ty, ScalarEvolution &SE) {
  if (const auto *Cast = dyn_cast<SCEVIntegralCastExpr>(S))
    if (SE.getTypeSizeInBits(Cast->getOperand()->getType()) >= Ty->getIntegerBitWidth())
      return truncateTerms(Cast->getOperand(), Ty, SE);
  if (!isa<SCEVAddExpr, SCEVMulExpr>(S))
    return SE.getTruncateOrNoop(S, Ty);
  SmallVector<const SCEV *, 4> Terms;
  for (const SCEV *Term : S->operands())
    Terms.push_back(truncateTerms(Term, Ty, SE));
  return isa<SCEVAddExpr>(S) ? SE.getAddExpr(Terms) : SE.getMulExpr(Terms);
}

/// Whether `Residue` is zero whichever way its phis were reached. An unrolled loop starts either
/// after a prologue that has done the odd iterations, or after a test that there are none.
static bool isZeroOnAllPaths(const SCEV *Residue, LoopAnalyses &A, unsigned Depth = 0) {
  Residue = truncateTerms(Residue, Residue->getType(), A.SE);
  if (Residue->isZero() || Depth == MaxPhiDepth)
    return Residue->isZero();
  return SCEVExprContains(Residue, [&](const SCEV *Part) {
    auto *Phi =
        isa<SCEVUnknown>(Part) ? dyn_cast<PHINode>(cast<SCEVUnknown>(Part)->getValue()) : nullptr;
    if (!Phi || A.LI.isLoopHeader(Phi->getParent()) || Phi->getNumIncomingValues() > 4)
      return false;
    return all_of(Phi->blocks(), [&](BasicBlock *From) {
      ValueToSCEVMapTy Incoming;
      Incoming[Phi] = A.SE.getSCEVAtScope(Phi->getIncomingValueForBlock(From),
                                          A.LI.getLoopFor(Phi->getParent()));
      const SCEV *OnEdge = truncateTerms(SCEVParameterRewriter::rewrite(Residue, A.SE, Incoming),
                                         Residue->getType(), A.SE);
      return isZeroOnEdge(OnEdge, From, Phi->getParent(), A.SE) ||
             isZeroOnAllPaths(OnEdge, A, Depth + 1);
    });
  });
}

/// Whether `Index`, which moves by 1, is poison once it has wrapped around.
static bool isPoisonPastEnd(Value *Index, bool Signed, bool Up, const Loop &L) {
  if (auto *Phi = dyn_cast<PHINode>(Index); Phi && Phi->getParent() == L.getHeader())
    Index = nextValue(*Phi, L);
  auto *Op = dyn_cast<OverflowingBinaryOperator>(Index);
  const APInt *Offset;
  if (!Op || !(Signed ? Op->hasNoSignedWrap() : Op->hasNoUnsignedWrap()) ||
      !match(Op->getOperand(1), m_APInt(Offset)) || Offset->isZero())
    return false;
  bool Positive = !Signed || Offset->isStrictlyPositive();
  return (Op->getOpcode() == Instruction::Add && Positive == Up) ||
         (Op->getOpcode() == Instruction::Sub && Positive != Up);
}

/// The largest or the smallest value in the order that `Predicate` uses.
static APInt extreme(ICmpInst::Predicate Predicate, bool Largest, unsigned Width) {
  if (ICmpInst::isSigned(Predicate))
    return Largest ? APInt::getSignedMaxValue(Width) : APInt::getSignedMinValue(Width);
  return Largest ? APInt::getMaxValue(Width) : APInt::getMinValue(Width);
}

static bool passesAbove(ICmpInst::Predicate P) { return ICmpInst::isGT(P) || ICmpInst::isGE(P); }

bool ExitCount::addComparison(Outcome Exit, ValueToSCEVMapTy &Indices) {
  ScalarEvolution &SE = A->SE;
  auto *Cmp = dyn_cast<ICmpInst>(Exit.Condition);
  if (!Cmp || !Cmp->getOperand(0)->getType()->isIntegerTy())
    return false;
  ICmpInst::Predicate P = Exit.IsTrue ? Cmp->getPredicate() : Cmp->getInversePredicate();
  Value *Index = Cmp->getOperand(0), *Limit = Cmp->getOperand(1);
  if (SE.isLoopInvariant(SE.getSCEV(Index), L)) {
    std::swap(Index, Limit);
    P = ICmpInst::getSwappedPredicate(P);
  }
  const SCEV *Bound = SE.getSCEV(Limit);
  const auto *Rec =
      recurrenceOf(SCEVParameterRewriter::rewrite(SE.getSCEV(Index), SE, Indices), *L);
  if (!Rec || !isa<SCEVConstant>(Rec->getOperand(1)) || !isKnownOnEntry(Bound, *L, SE) ||
      !isKnownOnEntry(Rec->getStart(), *L, SE))
    return false;
  APInt Step = cast<SCEVConstant>(Rec->getOperand(1))->getAPInt();
  unsigned Width = Step.getBitWidth();
  bool IsUnit = Step.abs().isOne();
  if (Width < 2 || Width > 64 || !(IsUnit || (P == ICmpInst::ICMP_EQ && Step.abs().isPowerOf2())))
    return false;

  bool IsFinite = true;
  if (!IsUnit) {
    Type *Low = IntegerType::get(Cmp->getContext(), Step.countr_zero());
    IsFinite =
        isZeroOnAllPaths(truncateTerms(SE.getMinusSCEV(Bound, Rec->getStart()), Low, SE), *A);
  } else if (ICmpInst::isStrictPredicate(P)) {
    const SCEV *End = SE.getConstant(extreme(P, passesAbove(P), Width));
    IsFinite = (passesAbove(P) == Step.isOne() &&
                isPoisonPastEnd(Index, ICmpInst::isSigned(P), Step.isOne(), *L)) ||
               SE.isLoopEntryGuardedByCond(L, ICmpInst::ICMP_NE, Bound, End);
  }
  Comparisons.push_back({P, Rec->getStart(), Bound, Step, IsFinite});
  return true;
}

/// Whether `V` is made of truth values, which C's `a | b` widens until InstCombine has run.
static bool isWidenedTest(Value *V, unsigned Depth = 0) {
  Value *X, *Y;
  if (match(V, m_ZExt(m_Value(X))))
    return X->getType()->isIntegerTy(1);
  return Depth != MaxTestDepth && match(V, m_BitwiseLogic(m_Value(X), m_Value(Y))) &&
         isWidenedTest(X, Depth + 1) && isWidenedTest(Y, Depth + 1);
}

/// The outcomes of which `O` is the disjunction, or none if it is elementary.
static SmallVector<Outcome, 2> alternativesOf(Outcome O) {
  Value *Test = O.Condition, *X, *Y;
  if (Test->getType()->isIntegerTy(1) && match(Test, m_Not(m_Value(X))))
    return {{X, !O.IsTrue}};
  if (match(Test, m_CombineOr(m_OneUse(m_Freeze(m_Value(X))), m_ZExt(m_Value(X)))) ||
      (match(Test, m_SpecificICmp(ICmpInst::ICMP_NE, m_Value(X), m_Zero())) && isWidenedTest(X)))
    return {{X, O.IsTrue}};
  if (match(Test, m_SpecificICmp(ICmpInst::ICMP_EQ, m_Value(X), m_Zero())) && isWidenedTest(X))
    return {{X, !O.IsTrue}};
  if (O.IsTrue ? match(Test, m_CombineOr(m_LogicalOr(m_Value(X), m_Value(Y)),
                                         m_Or(m_Value(X), m_Value(Y))))
               : match(Test, m_CombineOr(m_LogicalAnd(m_Value(X), m_Value(Y)),
                                         m_And(m_Value(X), m_Value(Y)))))
    return {{X, O.IsTrue}, {Y, O.IsTrue}};
  return {};
}

bool ExitCount::addExit(Outcome Exit, unsigned Depth) {
  Value *Test = skipCopies(Exit.Condition);
  bool IsBool = Test->getType()->isIntegerTy(1);
  if (IsBool && isKnownOnEntry(A->SE.getSCEV(Test), *L, A->SE)) {
    Invariants.push_back({Test, Exit.IsTrue});
    return true;
  }
  if (SmallVector<Outcome, 2> Parts = alternativesOf({Test, Exit.IsTrue}); !Parts.empty())
    return Depth != MaxTestDepth &&
           all_of(Parts, [&](Outcome Part) { return addExit(Part, Depth + 1); });
  if (!IsBool)
    return false;

  ValueToSCEVMapTy None;
  if (addComparison({Test, Exit.IsTrue}, None))
    return true;
  const SCEV *Count =
      A->SE.computeExitLimitFromCond(L, Test, Exit.IsTrue, /*ControlsOnlyExit=*/false)
          .ExactNotTaken;
  if (!isKnownOnEntry(Count, *L, A->SE) || A->SE.getTypeSizeInBits(Count->getType()) > 64)
    return false;
  Counts.push_back(Count);
  return true;
}

bool ExitCount::isFinite() const {
  return !Counts.empty() || any_of(Comparisons, [](const AffineTest &C) { return C.IsFinite; });
}

/// The steps from `Start` to the first value that passes an ordering, if any value does.
static Value *stepsToInterval(ICmpInst::Predicate P, Value *Start, Value *Bound, bool Up,
                              IndexBuilder &B) {
  Type *Ty = Start->getType();
  auto StepsTo = [&](Value *End) { return Up ? B.CreateSub(End, Start) : B.CreateSub(Start, End); };
  Value *Steps;
  if (passesAbove(P) != Up) {
    // The index moves away from the interval, and meets it after wrapping around.
    Steps = StepsTo(B.getInt(extreme(P, !Up, Ty->getIntegerBitWidth())));
  } else if (ICmpInst::isStrictPredicate(P)) {
    Steps = B.CreateAdd(StepsTo(Bound), ConstantInt::get(Ty, 1));
  } else {
    return StepsTo(B.CreateSelect(B.CreateICmp(P, Start, Bound), Start, Bound));
  }
  return B.CreateSelect(B.CreateICmp(P, Start, Bound), ConstantInt::get(Ty, 0), Steps);
}

Value *ExitCount::expand(const AffineTest &C, IndexBuilder &B) const {
  Value *Start = expandFrozen(C.Start, *L, *A), *Bound = expandFrozen(C.Bound, *L, *A);
  bool Up = C.Step.isStrictlyPositive();
  Value *Steps, *Never = B.getFalse();
  if (C.Predicate == ICmpInst::ICMP_NE) {
    Steps = B.CreateICmpEQ(Start, Bound);
  } else if (C.Predicate == ICmpInst::ICMP_EQ) {
    Value *Distance = Up ? B.CreateSub(Bound, Start) : B.CreateSub(Start, Bound);
    Steps = B.CreateLShr(Distance, C.Step.countr_zero());
    if (!C.IsFinite)
      Never = B.CreateIsNotNull(B.CreateAnd(Distance, C.Step.abs() - 1));
  } else {
    Steps = stepsToInterval(C.Predicate, Start, Bound, Up, B);
    if (!C.IsFinite)
      Never = B.CreateICmpEQ(
          Bound, B.getInt(extreme(C.Predicate, passesAbove(C.Predicate), C.Step.getBitWidth())));
  }
  return B.CreateSelect(Never, B.getInt64(-1), B.CreateZExt(Steps, B.getInt64Ty()));
}

Value *ExitCount::expand() const {
  IndexBuilder B(L->getLoopPreheader());
  Value *First = B.getInt64(-1);
  auto Include = [&](Value *Count) {
    First = B.CreateBinaryIntrinsic(Intrinsic::umin, First, B.CreateZExt(Count, B.getInt64Ty()));
  };
  for (const AffineTest &C : Comparisons)
    Include(expand(C, B));
  for (const SCEV *Count : Counts)
    Include(expandFrozen(Count, *L, *A));
  for (Outcome O : Invariants) {
    Value *Exits = B.createTest({expandFrozen(A->SE.getSCEV(O.Condition), *L, *A), O.IsTrue});
    First = B.CreateSelect(Exits, B.getInt64(0), First);
  }
  return First;
}

} // namespace kinase
