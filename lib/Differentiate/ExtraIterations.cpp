#include "Differentiate/ExtraIterations.h"

#include "NormalForm/PrivateCopy.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral IterationCountName = "kinase.iterations";

Value *createIterationCount(IRBuilderBase &B, Value *Count, Value *Extra) {
  Type *Ty = B.getInt64Ty();
  FunctionCallee Callee =
      B.GetInsertBlock()->getModule()->getOrInsertFunction(IterationCountName, Ty, Ty, Ty);
  auto &F = *cast<Function>(Callee.getCallee());
  F.setDoesNotAccessMemory();
  F.setDoesNotThrow();
  F.setWillReturn();
  return B.CreateCall(Callee, {Count, Extra});
}

Function *addExtraIterations(Function &Normal, const Registry &Registered, Mode M) {
  const Function *Counter = Normal.getParent()->getFunction(IterationCountName);
  auto IsCount = [&](const Instruction &I) {
    return isa<CallBase>(I) && cast<CallBase>(I).getCalledOperand() == Counter;
  };
  auto IsAffected = [&](const Function &F) {
    return !Registered.ruleFor(originalSymbol(F), M) && reaches(F, IsCount);
  };
  if (!Counter || !IsAffected(Normal))
    return nullptr;
  SmallVector<Function *> Copies = duplicateWithCallees(Normal, IsAffected);
  for (Function *Copy : Copies)
    for (Instruction &I : make_filter_range(instructions(*Copy), IsCount))
      I.setOperand(0, IRBuilder<>(&I).CreateAdd(I.getOperand(0), I.getOperand(1)));
  return Copies.front();
}

void lowerExtraIterations(Module &M) {
  Function *Counter = M.getFunction(IterationCountName);
  if (!Counter)
    return;
  for (User *U : make_early_inc_range(Counter->users())) {
    U->replaceAllUsesWith(U->getOperand(0));
    dropUnwindEdge(*cast<CallBase>(U))->eraseFromParent();
  }
  Counter->eraseFromParent();
}

} // namespace kinase
