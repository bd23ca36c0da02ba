#include "Support/Calls.h"

#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace kinase {

Function *calledFunction(const Value &V) {
  return isa<CallBase>(V) ? cast<CallBase>(V).getCalledFunction() : nullptr;
}

StringRef calledSymbol(const Value &V) {
  const Function *Callee = calledFunction(V);
  return Callee ? Callee->getName() : "";
}

bool isConvergent(const Instruction &I) {
  return isa<CallBase>(I) && cast<CallBase>(I).isConvergent();
}

SmallVector<CallBase *> callsIn(Function &F, CallTest Wanted) {
  SmallVector<CallBase *> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && (!Wanted || Wanted(*Call)))
      Calls.push_back(Call);
  return Calls;
}

SmallVector<CallBase *> callsTo(Function &F) {
  SmallVector<CallBase *> Calls;
  for (Use &U : F.uses())
    if (auto *Call = dyn_cast<CallBase>(U.getUser()); Call && Call->isCallee(&U))
      Calls.push_back(Call);
  return Calls;
}

Worklist<Function *> calleesFrom(Function &Root, CallTest Follows) {
  Worklist<Function *> Reached(&Root);
  for (Function *F : Reached)
    for (CallBase *Call : callsIn(*F))
      if (Call->getCalledFunction() && Follows(*Call))
        Reached.insert(Call->getCalledFunction());
  return Reached;
}

FunctionType *typeOfCall(Type *Result, ArrayRef<Value *> Arguments) {
  SmallVector<Type *> Types(map_range(Arguments, [](Value *V) { return V->getType(); }));
  return FunctionType::get(Result, Types, false);
}

CallInst *callRoutine(IRBuilderBase &B, StringRef Symbol, Type *Result,
                      ArrayRef<Value *> Arguments) {
  Module &M = *B.GetInsertBlock()->getModule();
  CallInst *Call =
      B.CreateCall(M.getOrInsertFunction(Symbol, typeOfCall(Result, Arguments)), Arguments);
  if (Function *Callee = Call->getCalledFunction())
    Callee->setDoesNotThrow();
  Call->setDoesNotThrow();
  return Call;
}

CallBase &replaceCall(CallBase &Old, FunctionCallee Callee, ArrayRef<Value *> Arguments) {
  CallBase *New = createCallInPlaceOf(Old, Callee, Arguments);
  Old.replaceAllUsesWith(New);
  Old.eraseFromParent();
  return *New;
}

void eraseCall(CallBase &Call, Value *Result) {
  if (!Call.use_empty())
    Call.replaceAllUsesWith(Result);
  dropUnwindEdge(Call)->eraseFromParent();
}

void eraseKeepingEdges(CallBase &Call) {
  if (isa<InvokeInst>(Call))
    createCallInPlaceOf(
        Call, Intrinsic::getOrInsertDeclaration(Call.getModule(), Intrinsic::donothing), {});
  Call.eraseFromParent();
}

bool inlineCall(CallBase &Call, SmallVectorImpl<CallBase *> *Exposed) {
  InlineFunctionInfo Info;
  InlineResult Result =
      InlineFunction(Call, Info, /*MergeAttributes=*/true, nullptr, /*InsertLifetime=*/false);
  if (Exposed)
    append_range(*Exposed, Info.InlinedCallSites);
  return Result.isSuccess();
}

} // namespace kinase
