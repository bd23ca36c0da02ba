#include "Target/Nvptx/Intervals.h"

#include "Support/Compat.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

#include <cmath>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::nvptx {

/// Integers up to this are exact as doubles, and no memory is as large.
static constexpr unsigned ExactBits = 52;

Intervals::Intervals(Function &F, FunctionAnalysisManager &Analyses, IRBuilderBase &B,
                     ArrayRef<Value *> Arguments, ArrayRef<Value *> Extents)
    : SE(Analyses.getResult<ScalarEvolutionAnalysis>(F)),
      Dominators(Analyses.getResult<DominatorTreeAnalysis>(F)),
      Loops(Analyses.getResult<LoopAnalysis>(F)), B(B), Arguments(Arguments), Extents(Extents) {}

Interval Intervals::all(const Type *Ty) const {
  double Half = std::ldexp(1, Ty->isIntegerTy() ? int(Ty->getIntegerBitWidth()) - 1 : 63);
  return {number(-Half), number(Half - 1)};
}

Interval Intervals::choose(Value *Condition, Interval X, Interval Y) {
  return {B.CreateSelect(Condition, X.Low, Y.Low), B.CreateSelect(Condition, X.High, Y.High)};
}

Interval Intervals::sum(Interval X, Interval Y) {
  return {B.CreateFAdd(X.Low, Y.Low), B.CreateFAdd(X.High, Y.High)};
}

Interval Intervals::hull(Interval X, Interval Y) {
  return {min(X.Low, Y.Low), max(X.High, Y.High)};
}

Interval Intervals::product(Interval X, Interval Y) {
  auto Times = [&](Value *Factor) {
    Value *First = B.CreateFMul(X.Low, Factor), *Second = B.CreateFMul(X.High, Factor);
    return Interval{min(First, Second), max(First, Second)};
  };
  return Y.Low == Y.High ? Times(Y.Low) : hull(Times(Y.Low), Times(Y.High));
}

/// Rounded towards zero, for a positive divisor.
Interval Intervals::quotient(Interval X, Interval Y) {
  auto Over = [&](Value *Divisor) {
    auto Divide = [&](Value *End) {
      return B.CreateUnaryIntrinsic(Intrinsic::trunc, B.CreateFDiv(End, max(Divisor, number(1))));
    };
    return Interval{Divide(X.Low), Divide(X.High)};
  };
  return Y.Low == Y.High ? Over(Y.Low) : hull(Over(Y.Low), Over(Y.High));
}

Interval Intervals::fitted(Interval X, const Type *Ty) {
  Interval Exact = all(B.getIntNTy(std::min(Ty->getIntegerBitWidth(), ExactBits)));
  return choose(B.CreateAnd(B.CreateFCmpOGE(X.Low, Exact.Low), B.CreateFCmpOLE(X.High, Exact.High)),
                X, all(Ty));
}

Value *Intervals::toInteger(Value *End) {
  Interval Exact = all(B.getIntNTy(ExactBits));
  return B.CreateFPToSI(max(min(End, Exact.High), Exact.Low), B.getInt64Ty());
}

Interval Intervals::narrowed(Interval X, ArrayRef<Test> Tests, BasicBlock *At) {
  for (auto [P, Other] : Tests) {
    if (P == ICmpInst::ICMP_NE)
      continue;
    Interval Y = of(Other, At), Within = X;
    Value *Gap = number(ICmpInst::isStrictPredicate(P));
    if (!ICmpInst::isGT(P) && !ICmpInst::isGE(P))
      Within.High = min(X.High, B.CreateFSub(Y.High, Gap));
    if (!ICmpInst::isLT(P) && !ICmpInst::isLE(P))
      Within.Low = max(X.Low, B.CreateFAdd(Y.Low, Gap));
    else if (ICmpInst::isUnsigned(P))
      Within.Low = max(X.Low, number(0));
    bool IsAbove = ICmpInst::isGT(P) || ICmpInst::isGE(P);
    X = ICmpInst::isUnsigned(P) ? choose(isNatural(IsAbove ? hull(X, Y) : Y), Within, X) : Within;
  }
  return X;
}

Interval Intervals::ofAddress(GEPOperator &Step, BasicBlock *At) {
  OffsetTerms Terms;
  const DataLayout &DL = At->getDataLayout();
  APInt Offset(DL.getIndexTypeSizeInBits(Step.getType()), 0);
  if (!Step.collectOffset(DL, Offset.getBitWidth(), Terms, Offset))
    return all(Step.getType());
  Interval Bytes = sum(of(Step.getPointerOperand(), At), point(Offset.signedRoundToDouble()));
  for (const auto &[Index, Scale] : Terms)
    Bytes = sum(Bytes, product(of(Index, At), point(Scale.signedRoundToDouble())));
  return Bytes;
}

Interval Intervals::ofArithmetic(BinaryOperator &I, BasicBlock *At) {
  Interval X = of(I.getOperand(0), At), Y = of(I.getOperand(1), At), Any = all(I.getType());
  if (I.isShift())
    Y = {B.CreateUIToFP(B.CreateShl(B.getInt64(1), toInteger(natural(Y).Low)), B.getDoubleTy()),
         B.CreateUIToFP(B.CreateShl(B.getInt64(1), toInteger(min(natural(Y).High, number(63)))),
                        B.getDoubleTy())};
  auto IfNatural = [&](Interval Result) { return choose(isNatural(hull(X, Y)), Result, Any); };
  if (match(&I, m_AddLike(m_Value(), m_Value())))
    return sum(X, Y);
  switch (I.getOpcode()) {
  case Instruction::Sub:
    return sum(X, product(Y, point(-1)));
  case Instruction::Mul:
  case Instruction::Shl:
    return product(X, Y);
  case Instruction::SDiv:
    return choose(isNatural(Y), quotient(X, Y), Any);
  case Instruction::UDiv:
  case Instruction::LShr:
  case Instruction::AShr:
    return IfNatural(quotient(X, Y));
  case Instruction::SRem:
  case Instruction::URem: {
    Value *Most = B.CreateFSub(Y.High, number(1));
    Interval Rest = {I.getOpcode() == Instruction::SRem ? B.CreateFNeg(Most) : number(0), Most};
    return choose(isNatural(Y), choose(isNatural(X), {number(0), min(X.High, Most)}, Rest), Any);
  }
  case Instruction::And: {
    Value *Most = min(choose(isNatural(X), X, Any).High, choose(isNatural(Y), Y, Any).High);
    return choose(B.CreateOr(isNatural(X), isNatural(Y)), {number(0), Most}, Any);
  }
  case Instruction::Or:
  case Instruction::Xor:
    return IfNatural({number(0), sum(X, Y).High});
  default:
    return Any;
  }
}

Interval Intervals::ofCall(CallBase &Call, BasicBlock *At) {
  auto ExtentOf = [&](Coordinate C) {
    return B.CreateUIToFP(Extents[static_cast<unsigned>(C)], B.getDoubleTy());
  };
  if (std::optional<Coordinate> C = coordinateOf(Call))
    return {number(0), B.CreateFSub(ExtentOf(*C), number(1))};
  if (std::optional<Coordinate> C = coordinateMeasuredBy(Call))
    return {ExtentOf(*C), ExtentOf(*C)};
  if (isBelow(Call))
    return narrowed(of(Call.getArgOperand(0), At), Test{ICmpInst::ICMP_SLT, Call.getArgOperand(1)},
                    At);
  if (calledSymbol(Call).ends_with(".sreg.laneid"))
    return {number(0), number(WarpSize - 1)};
  auto *Choice = dyn_cast<MinMaxIntrinsic>(&Call);
  if (!Choice)
    return all(Call.getType());
  Interval X = of(Choice->getLHS(), At), Y = of(Choice->getRHS(), At);
  Interval Signed = ICmpInst::isLT(Choice->getPredicate())
                        ? Interval{min(X.Low, Y.Low), min(X.High, Y.High)}
                        : Interval{max(X.Low, Y.Low), max(X.High, Y.High)};
  return Choice->isSigned() ? Signed : choose(isNatural(hull(X, Y)), Signed, hull(X, Y));
}

/// An induction is bounded by its trip count, and by the test that its next value has passed.
Interval Intervals::ofPhi(PHINode &Phi) {
  BasicBlock *Header = Phi.getParent();
  const Loop *L = Loops.isLoopHeader(Header) ? Loops.getLoopFor(Header) : nullptr;
  const auto *Steps = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(&Phi));
  if (!L || !L->getLoopPredecessor() || !L->getLoopLatch() || !Steps || Steps->getLoop() != L ||
      !Steps->isAffine()) {
    Interval All = of(Phi.getIncomingValue(0), Phi.getIncomingBlock(0));
    for (Use &Incoming : drop_begin(Phi.incoming_values()))
      All = hull(All, of(Incoming, Phi.getIncomingBlock(Incoming)));
    return All;
  }
  BasicBlock *Before = L->getLoopPredecessor(), *Latch = L->getLoopLatch();
  Interval First = of(Phi.getIncomingValueForBlock(Before), Before);
  Interval Step = ofCount(Steps->getStepRecurrence(SE), Before);
  Interval Trips = {number(0), mostOf(SE.getSymbolicMaxBackedgeTakenCount(L), Before)};
  Interval Later = sum(First, product(Step, Trips));
  if (Phi.getType()->isPointerTy())
    return Later;
  SmallVector<Test, 2> Tests = testsOn(Phi.getIncomingValueForBlock(Latch), Latch, Header);
  // An index does not wrap round on its way to a limit.
  Interval Any = all(Phi.getType());
  if (!Tests.empty() && Phi.getType()->getIntegerBitWidth() >= 32)
    Later = {max(Later.Low, Any.Low), min(Later.High, Any.High)};
  return hull(First, narrowed(fitted(Later, Phi.getType()), Tests, Latch));
}

Interval Intervals::ofDefinition(Value *V, BasicBlock *At) {
  Type *Ty = V->getType();
  if (auto *Fixed = dyn_cast<ConstantInt>(V))
    return point(Fixed->getValue().signedRoundToDouble());
  if (auto *Phi = dyn_cast<PHINode>(V))
    return ofPhi(*Phi);
  if (auto *Select = dyn_cast<SelectInst>(V))
    return hull(of(Select->getTrueValue(), At), of(Select->getFalseValue(), At));
  if (auto *Step = dyn_cast<GEPOperator>(V))
    return ofAddress(*Step, At);
  if (isa<SExtInst, TruncInst, FreezeInst, AddrSpaceCastOperator>(V))
    return of(cast<User>(V)->getOperand(0), At);
  if (Ty->isPointerTy())
    return isa<Argument, Constant>(V) ? point(0) : all(Ty);
  if (auto *Given = dyn_cast<Argument>(V); Given && Given->getArgNo() < Arguments.size()) {
    Value *Number = B.CreateSIToFP(Arguments[Given->getArgNo()], B.getDoubleTy());
    return {Number, Number};
  }
  if (auto *Extension = dyn_cast<ZExtInst>(V)) {
    Interval X = of(Extension->getOperand(0), At);
    double End = std::ldexp(1, int(Extension->getSrcTy()->getIntegerBitWidth()));
    return choose(isNatural(X), X, {number(0), number(End - 1)});
  }
  if (auto *Call = dyn_cast<CallBase>(V))
    return ofCall(*Call, At);
  return isa<BinaryOperator>(V) ? ofArithmetic(cast<BinaryOperator>(*V), At) : all(Ty);
}

Interval Intervals::of(Value *V, BasicBlock *At) {
  // What is being worked out already may be anything.
  auto [Entry, IsNew] = Known.try_emplace({V, At}, all(V->getType()));
  if (!IsNew)
    return Entry->second;
  Interval X = ofDefinition(V, At);
  if (V->getType()->isIntegerTy() && !isa<Constant>(V)) {
    Known[{V, At}] = X = fitted(X, V->getType());
    if (!isa<Argument>(V))
      X = narrowed(X, testsAt(V, At, Dominators), At);
  }
  return Known[{V, At}] = X;
}

/// The terms of a count are taken not to wrap round: a loop whose count would is not entered.
Interval Intervals::ofCount(const SCEV *S, BasicBlock *At) {
  if (isa<SCEVCouldNotCompute>(S))
    return natural(all(B.getInt64Ty()));
  if (const auto *Leaf = dyn_cast<SCEVUnknown>(S))
    return of(Leaf->getValue(), At);
  if (const auto *Fixed = dyn_cast<SCEVConstant>(S))
    return of(Fixed->getValue(), At);
  if (isa<SCEVPtrToIntExpr>(S) || S->operands().empty() || S->getType()->isPointerTy())
    return all(S->getType());
  Interval X = ofCount(S->operands().front(), At);
  if (const auto *Steps = dyn_cast<SCEVAddRecExpr>(S)) {
    Value *Trips = mostOf(SE.getSymbolicMaxBackedgeTakenCount(Steps->getLoop()), At);
    return sum(X, product(ofCount(Steps->getStepRecurrence(SE), At), {number(0), Trips}));
  }
  for (const SCEV *Operand : S->operands().drop_front()) {
    Interval Y = ofCount(Operand, At);
    X = isa<SCEVAddExpr>(S)                  ? sum(X, Y)
        : isa<SCEVMulExpr>(S)                ? product(X, Y)
        : isa<SCEVUDivExpr>(S)               ? quotient(natural(X), Y)
        : isa<SCEVSMaxExpr, SCEVUMaxExpr>(S) ? Interval{max(X.Low, Y.Low), max(X.High, Y.High)}
        : isa<SCEVSMinExpr>(S)
            ? Interval{min(X.Low, Y.Low), min(X.High, Y.High)}
            : choose(isNatural(hull(X, Y)), {min(X.Low, Y.Low), min(X.High, Y.High)},
                     natural(hull(X, Y)));
  }
  return isa<SCEVZeroExtendExpr>(S) ? natural(X) : X;
}

Value *Intervals::mostOf(const SCEV *Count, BasicBlock *At) {
  return natural(ofCount(Count, At)).High;
}

/// LLVM has no count for a loop whose step it can't prove positive, such as one over a grid.
Value *Intervals::mostIterationsOf(const Loop &L) {
  Value *Most = mostOf(SE.getSymbolicMaxBackedgeTakenCount(&L), L.getHeader());
  for (PHINode &Phi : L.getHeader()->phis()) {
    const auto *Steps =
        Phi.getType()->isIntegerTy() ? dyn_cast<SCEVAddRecExpr>(SE.getSCEV(&Phi)) : nullptr;
    if (!Steps || Steps->getLoop() != &L || Phi.getType()->getIntegerBitWidth() < 32)
      continue;
    Interval Index = of(&Phi, L.getHeader());
    Value *Step = ofCount(Steps->getStepRecurrence(SE), L.getHeader()).Low;
    Most = min(Most, B.CreateFDiv(B.CreateFSub(Index.High, Index.Low), max(Step, number(0))));
  }
  return B.CreateFAdd(max(Most, number(0)), number(1));
}

} // namespace kinase::nvptx
