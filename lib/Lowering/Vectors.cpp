// Spells out LLVM's floating-point reductions and its masked memory operations, lane by lane.

#include "Lowering/Families.h"
#include "Lowering/Rewrite.h"
#include "Support/Calls.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Transforms/Scalar/ScalarizeMaskedMemIntrin.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase::lowering {
static constexpr std::pair<Intrinsic::ID, StringLiteral> Reductions[] = {
    {Intrinsic::vector_reduce_fadd, "fadd"},
    {Intrinsic::vector_reduce_fmul, "fmul"},
    {Intrinsic::vector_reduce_fmax, "fmax"},
    {Intrinsic::vector_reduce_fmin, "fmin"},
    {Intrinsic::vector_reduce_fmaximum, "fmaximum"},
    {Intrinsic::vector_reduce_fminimum, "fminimum"},
};

bool lowerReduction(CallBase &Call) {
  const auto *Row = find_if(Reductions, [&](auto R) { return R.first == Call.getIntrinsicID(); });
  if (Row == std::end(Reductions))
    return false;
  StringRef Operation = Row->second;
  Value *Vector = Call.getArgOperand(Call.arg_size() - 1);
  auto *Ty = dyn_cast<FixedVectorType>(Vector->getType());
  if (!Ty)
    return false;
  Rewrite R(Call);
  R.B.setFastMathFlags(Call.getFastMathFlags());
  Value *Total = Call.arg_size() == 2 ? R.operand(0) : nullptr;
  if (Total && Call.hasAllowReassoc() && isPowerOf2_32(Ty->getNumElements())) {
    Value *Tree =
        getShuffleReduction(R.B, Vector, getArithmeticReductionInstruction(Call.getIntrinsicID()),
                            TargetTransformInfo::ReductionShuffle::SplitHalf);
    R.replaceWith(R.operation(Operation, {Total, Tree}));
    return true;
  }
  for (unsigned Lane : seq(Ty->getNumElements())) {
    Value *Element = R.B.CreateExtractElement(Vector, Lane);
    Total = Total ? R.operation(Operation, {Total, Element}) : Element;
  }
  R.replaceWith(Total);
  return true;
}

/// One lane of `V`, or `V` if it is a scalar. Address arithmetic is redone on scalars, so that the
/// analyses see which object each lane points into.
static Value *getLane(IRBuilderBase &B, Value *V, Value *Lane) {
  if (!V->getType()->isVectorTy())
    return V;
  if (Value *Splat = getSplatValue(V))
    return Splat;
  auto *GEP = dyn_cast<GEPOperator>(V);
  if (!GEP)
    return B.CreateExtractElement(V, Lane);
  SmallVector<Value *, 4> Indices;
  for (Value *Index : GEP->indices())
    Indices.push_back(getLane(B, Index, Lane));
  return B.CreateGEP(GEP->getSourceElementType(), getLane(B, GEP->getPointerOperand(), Lane),
                     Indices, "", GEP->getNoWrapFlags());
}

bool lowerMaskedAccesses(Function &F) {
  auto IsMasked = [](CallBase &Call) { return calledSymbol(Call).starts_with("llvm.masked."); };
  if (callsIn(F, IsMasked).empty())
    return false;
  // The default target has no such instruction, so the pass leaves none.
  FunctionAnalysisManager Analyses;
  Analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  Analyses.registerPass([] { return TargetIRAnalysis(); });
  Analyses.registerPass([] { return DominatorTreeAnalysis(); });
  if (ScalarizeMaskedMemIntrinPass().run(F, Analyses).areAllPreserved())
    return false;
  for (Instruction &I : instructions(F))
    if (isa<ExtractElementInst>(I) && I.getType()->isPointerTy()) {
      IRBuilder<> B(&I);
      I.replaceAllUsesWith(getLane(B, I.getOperand(0), I.getOperand(1)));
    }
  return true;
}

} // namespace kinase::lowering
