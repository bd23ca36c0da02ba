#include "Core/Twins.h"

#include "Core/Intrinsics.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral TwinReadAttribute = "kinase-twin-read";
static constexpr StringLiteral TwinnedCopyAttribute = "kinase-twinned-copy";
static constexpr StringLiteral TwinWriteMetadata = "kinase.twin";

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

void removeTwins(Module &M) {
  unsigned TwinWrite = M.getMDKindID(TwinWriteMetadata);
  for (Function &F : M)
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      if (isTwinnedCopy(I))
        cast<CallInst>(I).removeFnAttr(TwinnedCopyAttribute);
      if (isTwinRead(I))
        I.replaceAllUsesWith(I.getOperand(0));
      if (isTwinRead(I) || I.hasMetadata(TwinWrite))
        I.eraseFromParent();
    }
}

} // namespace kinase
