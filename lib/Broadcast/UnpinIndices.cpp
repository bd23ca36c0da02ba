// Makes a pinned index affine.
//
//   x[n == 1 ? 0 : i]   =>   x[p], where p starts at 0 and moves by the stride `n == 1 ? 0 : 1`
//
// A select on an invariant condition between two affine (or invariant) values is itself affine:
// the select moves to the start and to the step. Where the condition means that the loop runs just
// once, and the two values start out equal, the select has no effect and goes away.

#include "Broadcast/Indices.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {
namespace {

/// One arm of a select.
struct Arm : AffineAddress {
  bool NeverWrapsSigned;
};

} // namespace

static std::optional<Arm> analyzeArm(Value *V, const Loop &L, ScalarEvolution &SE) {
  std::optional<AffineAddress> Steps = affineOf(V, L, SE);
  if (!Steps || !isKnownOnEntry(Steps->Start, L, SE) || !isKnownOnEntry(Steps->Step, L, SE))
    return std::nullopt;
  return Arm{*Steps, Steps->Step->isZero() || recurrenceOf(V, L, SE)->hasNoSignedWrap()};
}

/// Whether, after `O`, the loop runs once and the two arms agree in that iteration.
static bool makesNoDifference(Outcome O, const Arm &X, const Arm &Y, const Loop &L,
                              ScalarEvolution &SE) {
  CmpPredicate Predicate;
  Value *Extent;
  ConstantInt *Only;
  if (!match(O.Condition, m_c_ICmp(Predicate, m_Value(Extent), m_ConstantInt(Only))) ||
      Predicate != (O.IsTrue ? ICmpInst::ICMP_EQ : ICmpInst::ICMP_NE))
    return false;
  ValueToSCEVMapTy Known;
  Known[Extent] = SE.getConstant(Only);
  auto Given = [&](const SCEV *S) { return SCEVParameterRewriter::rewrite(S, SE, Known); };
  const SCEV *Last = SE.getSymbolicMaxBackedgeTakenCount(&L);
  return !isa<SCEVCouldNotCompute>(Last) && Given(Last)->isZero() &&
         Given(X.Start) == Given(Y.Start);
}

static Value *createRecurrence(Value *Start, Value *Step, bool NeverWrapsSigned, const Loop &L) {
  PHINode *Phi = PHINode::Create(Start->getType(), 2, "strided", L.getHeader()->begin());
  IRBuilder<> B(L.getLoopLatch()->getTerminator());
  Phi->addIncoming(Start, L.getLoopPreheader());
  Phi->addIncoming(B.CreateAdd(Phi, Step, "", /*HasNUW=*/false, NeverWrapsSigned),
                   L.getLoopLatch());
  return Phi;
}

/// An affine value to stand for `Select`, or null.
static Value *unpin(SelectInst &Select, const Loop &L, ScalarEvolution &SE) {
  std::optional<Arm> X = analyzeArm(Select.getTrueValue(), L, SE);
  std::optional<Arm> Y = analyzeArm(Select.getFalseValue(), L, SE);
  if (!X || !Y || (X->Step->isZero() && Y->Step->isZero()))
    return nullptr;
  Value *Condition = Select.getCondition();
  // The arm is built anew, since the original might be poison where it was not chosen.
  for (auto [IsTrue, Other] : {std::pair(true, *Y), std::pair(false, *X)})
    if (makesNoDifference({Condition, IsTrue}, *X, *Y, L, SE) && isa<SCEVConstant>(Other.Start))
      return createRecurrence(expandOnEntry(Other.Start, L, SE), expandOnEntry(Other.Step, L, SE),
                              Other.NeverWrapsSigned, L);
  auto Choose = [&](const SCEV *IfTrue, const SCEV *IfFalse) {
    Value *Arms[] = {expandOnEntry(IfTrue, L, SE), expandOnEntry(IfFalse, L, SE)};
    return IndexBuilder(L.getLoopPreheader()).CreateSelect(Condition, Arms[0], Arms[1]);
  };
  Value *Start = Choose(X->Start, Y->Start), *Step = Choose(X->Step, Y->Step);
  return createRecurrence(Start, Step, X->NeverWrapsSigned && Y->NeverWrapsSigned, L);
}

bool unpinIndices(Loop &L, LoopAnalyses &A) {
  bool Changed = false;
  for (BasicBlock *BB : L.blocks())
    for (Instruction &I : *BB) {
      auto *Select = dyn_cast<SelectInst>(&I);
      if (!Select || !I.getType()->isIntegerTy() || I.getType()->isIntegerTy(1) || I.use_empty() ||
          !L.isLoopInvariant(Select->getCondition()))
        continue;
      if (Value *Affine = unpin(*Select, L, A.SE)) {
        A.SE.forgetValue(Select);
        Select->replaceAllUsesWith(Affine);
        Changed = true;
      }
    }
  return Changed;
}

} // namespace kinase
