#include "Core/Twins.h"

#include "Core/Intrinsics.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral TwinReadAttribute = "kinase-twin-read";
static constexpr StringLiteral TwinnedCopyAttribute = "kinase-twinned-copy";
static constexpr StringLiteral TwinWriteMetadata = "kinase.twin";
static constexpr StringLiteral FallbackMetadata = "kinase.fallback";
static constexpr StringLiteral ShadowTestName = "kinase.shadowed";

Value *createTwinRead(IRBuilderBase &B, Value *Read, Value *Twin) {
  Type *Ty = Read->getType();
  Align Alignment = B.GetInsertBlock()->getDataLayout().getABITypeAlign(Ty->getScalarType());
  auto *Graft = cast<CallInst>(createGraft(B, Read, B.CreateAlignedLoad(Ty, Twin, Alignment)));
  Graft->addFnAttr(Attribute::get(B.getContext(), TwinReadAttribute));
  return Graft;
}

bool isTwinRead(const Value &V) {
  return isGraft(V) && cast<CallInst>(V).hasFnAttr(TwinReadAttribute);
}

void markTwinWrite(Instruction &Write) {
  Write.setMetadata(TwinWriteMetadata, MDNode::get(Write.getContext(), {}));
}

void markTwinnedCopy(Instruction &Copy) {
  cast<CallInst>(Copy).addFnAttr(Attribute::get(Copy.getContext(), TwinnedCopyAttribute));
}

bool isTwinnedCopy(const Instruction &Copy) {
  return isa<CallInst>(Copy) && cast<CallInst>(Copy).hasFnAttr(TwinnedCopyAttribute);
}

Value *createShadowTest(IRBuilderBase &B, Instruction &Read, Value *Pointer) {
  Read.setMetadata(FallbackMetadata, MDNode::get(B.getContext(), {}));
  FunctionCallee Callee =
      Read.getModule()->getOrInsertFunction(ShadowTestName, B.getInt1Ty(), B.getPtrTy());
  auto *F = cast<Function>(Callee.getCallee());
  F->setDoesNotAccessMemory();
  F->setDoesNotThrow();
  F->setWillReturn();
  return B.CreateCall(Callee, Pointer);
}

bool isShadowTest(const Value &V) {
  return isa<CallInst>(V) && cast<CallInst>(V).getCalledOperand()->getName() == ShadowTestName;
}

bool fallsBackOnTwins(const Instruction &Read) { return Read.hasMetadata(FallbackMetadata); }

void removeTwins(Module &M) {
  unsigned TwinWrite = M.getMDKindID(TwinWriteMetadata), Fallback = M.getMDKindID(FallbackMetadata);
  for (Function &F : M)
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      I.setMetadata(Fallback, nullptr);
      if (isTwinnedCopy(I))
        cast<CallInst>(I).removeFnAttr(TwinnedCopyAttribute);
      if (isTwinRead(I) || isShadowTest(I)) {
        I.replaceAllUsesWith(isTwinRead(I) ? I.getOperand(0) : ConstantInt::getTrue(I.getType()));
        I.eraseFromParent();
      } else if (I.hasMetadata(TwinWrite)) {
        I.eraseFromParent();
      }
    }
  if (Function *Test = M.getFunction(ShadowTestName))
    Test->eraseFromParent();
}

} // namespace kinase
