#include "Core/Trials.h"

#include "Core/Intrinsics.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral TrialAttribute = "kinase-trial";
static constexpr StringLiteral OuterTestPrefix = "kinase.varies.";
static constexpr StringLiteral SettledAnnotation = "kinase.settled";

Function &declareTrial(Function &Body) {
  Function &Declaration = *Function::Create(Body.getFunctionType(), GlobalValue::ExternalLinkage,
                                            "kinase.trial", Body.getParent());
  Declaration.addFnAttr(TrialAttribute, Body.getName());
  Declaration.setDoesNotThrow();
  Declaration.setWillReturn();
  return Declaration;
}

bool isTrial(const Value &V) {
  return isOuterTest(V) || (isa<CallInst>(V) && cast<CallInst>(V).hasFnAttr(TrialAttribute) &&
                            !isMarkedInactive(cast<CallInst>(V)));
}

Value *createOuterTest(IRBuilderBase &B, Value *V) {
  std::string Name = OuterTestPrefix.str();
  raw_string_ostream(Name) << *V->getType();
  FunctionCallee Callee =
      B.GetInsertBlock()->getModule()->getOrInsertFunction(Name, B.getInt1Ty(), V->getType());
  auto *F = cast<Function>(Callee.getCallee());
  F->setDoesNotAccessMemory();
  F->setDoesNotThrow();
  F->setWillReturn();
  F->setSpeculatable();
  return B.CreateCall(Callee, V);
}

bool isOuterTest(const Value &V) {
  return isa<CallInst>(V) &&
         cast<CallInst>(V).getCalledOperand()->getName().starts_with(OuterTestPrefix);
}

void revealTrials(Module &M) {
  for (Function &F : make_early_inc_range(M))
    if (Attribute Body = F.getFnAttribute(TrialAttribute); Body.isValid()) {
      F.replaceAllUsesWith(M.getFunction(Body.getValueAsString()));
      F.eraseFromParent();
    } else if (F.getName().starts_with(OuterTestPrefix)) {
      for (User *Test : make_early_inc_range(F.users())) {
        Test->replaceAllUsesWith(ConstantInt::getFalse(M.getContext()));
        cast<Instruction>(Test)->eraseFromParent();
      }
      F.eraseFromParent();
    }
}

void markSettled(Instruction &Comparison) {
  // Unlike other metadata, an annotation stays when its instruction is hoisted.
  Comparison.addAnnotationMetadata(SettledAnnotation);
}

void settleComparisons(Function &F) {
  for (Instruction &I : instructions(F))
    if (isa<FCmpInst>(I) &&
        (cast<FCmpInst>(I).isEquality() || any_of(I.operands(), IsaPred<IntrinsicInst>)))
      markSettled(I);
}

bool isSettled(const Instruction &Comparison) {
  const MDNode *Notes = Comparison.getMetadata(LLVMContext::MD_annotation);
  return Notes && any_of(Notes->operands(),
                         [](const MDOperand &Note) { return Note.equalsStr(SettledAnnotation); });
}

} // namespace kinase
