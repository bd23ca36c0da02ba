#include "Differentiate/ExtraIterations.h"

#include "NormalForm/PrivateCopy.h"
#include "Support/Calls.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral IterationCountName = "kinase.iterations";

Value *createIterationCount(IRBuilderBase &B, Value *Count, Value *Extra) {
  CallInst *Call = callRoutine(B, IterationCountName, B.getInt64Ty(), {Count, Extra});
  Function &Counter = *Call->getCalledFunction();
  Counter.setDoesNotAccessMemory();
  Counter.setDoesNotThrow();
  Counter.setWillReturn();
  return Call;
}

Function *addExtraIterations(Function &Normal, const Registry &Registered, Mode M) {
  const Function *Counter = Normal.getParent()->getFunction(IterationCountName);
  auto IsCount = [&](const Instruction &I) { return calledFunction(I) == Counter; };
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
  for (User *U : make_early_inc_range(Counter->users()))
    eraseCall(*cast<CallBase>(U), U->getOperand(0));
  Counter->eraseFromParent();
}

} // namespace kinase
