#include "Requests/ChosenFunctions.h"

#include "NormalForm/IndirectCalls.h"
#include "Requests/Replacement.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Support/Worklist.h"
#include "Target/Target.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

SmallVector<Function *> choosableFunctions(Module &M) {
  SmallVector<Function *> Result;
  for (Function &F : M)
    if (!F.isIntrinsic() && entryPointOf(F) == EntryPoint::None && mayBeCalledIndirectly(F))
      Result.push_back(&F);
  return Result;
}

SmallVector<Function *> possibleTargets(const CallBase &Request) {
  SmallSetVector<Function *, 2> Targets;
  Worklist<Value *> Choices(targetOf(Request));
  for (Value *Choice : Choices) {
    Value *V = Choice ? lookThroughCopies(Choice) : nullptr;
    if (auto *F = dyn_cast_or_null<Function>(V))
      Targets.insert(F);
    else if (isa_and_nonnull<PHINode, SelectInst>(V))
      insertAll(Choices, drop_begin(cast<User>(V)->operand_values(), isa<SelectInst>(V)));
    else
      return {};
  }
  return Targets.takeVector();
}

static SmallVector<Function *> candidatesFor(Value *Chosen, ArrayRef<Function *> Choosable) {
  Chosen = lookThroughCopies(Chosen);
  if (!Chosen->getType()->isPointerTy() || isa<AllocaInst, Constant>(getUnderlyingObject(Chosen)))
    return {};
  if (auto *Load = dyn_cast<LoadInst>(Chosen))
    if (auto *Table = dyn_cast<GlobalVariable>(getUnderlyingObject(Load->getPointerOperand()));
        Table && Table->isConstant() && Table->hasDefinitiveInitializer())
      return functionsIn(Table->getInitializer());
  return to_vector(Choosable);
}

/// Whether the request could be read if it named the function.
static bool fitsRequest(Function &F, CallBase &Request) {
  Use &Operand = Request.getArgOperandUse(targetOperand(Request));
  Value *Chosen = Operand;
  const Instruction *Before = Request.getPrevNode();
  Operand.set(&F);
  bool Fits = expectedToOptional(readRequest(Request)).has_value();
  Operand.set(Chosen);
  // Reading converts the operands, and loads some from places that only this function would have.
  while (Request.getPrevNode() != Before)
    Request.getPrevNode()->eraseFromParent();
  return Fits;
}

static void guessFunction(CallBase &Request, ArrayRef<Function *> Choosable,
                          const Target &Machine) {
  unsigned Position = targetOperand(Request);
  auto IsRequest = [&](const Instruction &I) { return &I == &Request; };
  SmallVector<Function *> Candidates = candidatesFor(Request.getArgOperand(Position), Choosable);
  // A function that makes this very request would need derivatives of every order.
  erase_if(Candidates,
           [&](Function *F) { return !fitsRequest(*F, Request) || reaches(*F, IsRequest); });
  if (Candidates.empty())
    return;
  marks::GuessedRequest.set(Request);
  for (Function *F : Candidates)
    versionRequest(Request, Position, *F);
  reportForRequest(
      Problem{&Request,
              "the function that was chosen for this request is not one that its source file "
              "knows, or does not fit the arguments",
              "define the function in that file, and take its address there"},
      Request, &Machine);
  dropRequest(Request);
}

void splitByTarget(CallBase &Request, ArrayRef<Function *> Choosable, const Target *Machine) {
  SmallVector<Function *> Targets = possibleTargets(Request);
  if (Targets.empty() && Machine && targetOf(Request))
    guessFunction(Request, Choosable, *Machine);
  for (Function *F : Targets)
    if (F == Targets.back())
      Request.setArgOperand(targetOperand(Request), F);
    else
      versionRequest(Request, targetOperand(Request), *F);
}

void reportForRequest(ArrayRef<Problem> Problems, CallBase &Request, const Target *Machine) {
  if (!marks::GuessedRequest.isOn(Request)) {
    for (const Problem &P : Problems)
      report(P, Request);
    return;
  }
  Problem First = Problems.front();
  First.Calls.push_back(&Request);
  IRBuilder<> B(&Request);
  Machine->failIf(B, B.getTrue(), runTimeMessage(First));
}

} // namespace kinase
