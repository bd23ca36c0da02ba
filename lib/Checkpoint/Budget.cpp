#include "Target/Budget.h"
#include "Checkpoint/Checkpoint.h"
#include "Support/Calls.h"
#include "Support/Functions.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase {

Budget::Budget(IRBuilderBase &B, const Target &Machine, Value *Arena, Value *Limit, bool MayThrow,
               StringRef Place)
    : Memory(createLocal(B, ArrayType::get(B.getInt8Ty(), sizeof(KinaseBudget)), "budget")) {
  cast<AllocaInst>(Memory)->setAlignment(Align(alignof(std::max_align_t)));
  Opening =
      callRoutine(B, "kinase_budget_open", B.getVoidTy(),
                  {Memory, Arena, Limit, B.getInt32(MayThrow),
                   Place.empty() ? Constant::getNullValue(B.getPtrTy()) : Machine.text(B, Place)});
}

void Budget::close(IRBuilderBase &B) const {
  callRoutine(B, "kinase_budget_close", B.getVoidTy(), Memory);
}

void Budget::throwOnExcess(CallBase &Root) const {
  // LLVM optimises less in a function that may return twice.
  Root.setIsNoInline();
  Instruction *Next = Opening->getNextNode();
  IRBuilder<> B(Next);
  static_assert(offsetof(KinaseBudget, Exit) == 0);
  CallInst *Jumped = callRoutine(B, "_setjmp", B.getInt32Ty(), Memory);
  Jumped->addFnAttr(Attribute::ReturnsTwice);
  B.SetInsertPoint(SplitBlockAndInsertIfThen(B.CreateIsNotNull(Jumped), Next->getIterator(),
                                             /*Unreachable=*/true));
  Module &M = *Root.getModule();
  B.CreateCall(M.getOrInsertFunction("kinase_budget_throw", B.getVoidTy(), B.getPtrTy()), Memory);
  Root.getFunction()->removeFnAttr(Attribute::NoUnwind);
}

} // namespace kinase
