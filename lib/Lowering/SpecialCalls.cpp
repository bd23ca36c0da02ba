// Gives a call to a special function the derivative of its model. The call stays as it is, with the
// library's value, exceptions and error handlers.

#include "Core/Intrinsics.h"
#include "Lowering/Families.h"
#include "Rules/IRRules.h"
#include "Rules/SpecialFunctions.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase::lowering {

static SmallVector<Value *, 4> readArguments(CallBase &Call, const SpecialFunction &Function,
                                             Type *RealTy) {
  IRBuilder<> B(&Call);
  SmallVector<Value *, 4> Numbers;
  for (auto [Parameter, Argument] : zip(Function.Parameters, Call.args())) {
    Value *V = Parameter.Referenced ? B.CreateLoad(Parameter.Referenced, Argument) : Argument.get();
    Numbers.push_back(V->getType()->isFloatingPointTy() ? B.CreateFPCast(V, RealTy)
                      : Parameter.IsUnsigned            ? B.CreateUIToFP(V, RealTy)
                                                        : B.CreateSIToFP(V, RealTy));
  }
  return Numbers;
}

static Value *createModel(IRBuilderBase &B, const SpecialRule &Rule, ArrayRef<Value *> Arguments,
                          Value *Result) {
  IRFormulaBuilder Formulas(B, Result->getType());
  SpecialRule::Point P;
  for (auto [Member, Argument] : zip(std::array{&P.A, &P.B, &P.C, &P.D}, Arguments))
    *Member = Formulas.wrap(Argument);
  P.R = Formulas.wrap(Result);
  return IRFormulaBuilder::unwrap(Rule.Model(P));
}

/// Lets the call write to a slot of its own, so that the user's memory sees ordinary stores.
/// Returns where it would have written.
static Value *divertOutput(IRBuilderBase &B, CallBase &Call, unsigned Index, Type *Ty) {
  Value *Output = Call.getArgOperand(Index);
  Call.setArgOperand(Index, createLocal(B, Ty));
  return Output;
}

bool lowerSpecialFunction(CallBase &Call) {
  const llvm::Function *Callee = Call.getCalledFunction();
  std::optional<SpecialFunction> Function = Callee ? findSpecialFunction(*Callee) : std::nullopt;
  if (!Function)
    return false;
  IRBuilder<> B(&Call);
  bool IsReturned = Function->Result != SpecialFunction::WithError;
  Type *Ty = IsReturned ? Call.getType() : B.getDoubleTy();
  SmallVector<Value *, 4> Arguments = readArguments(Call, *Function, Ty);
  marks::Inactive.set(Call);
  if (auto *Invoke = dyn_cast<InvokeInst>(&Call))
    SplitBlockPredecessors(Invoke->getNormalDest(), Invoke->getParent(), "");
  SmallVector<Use *, 4> FormerUses(make_pointer_range(Call.uses()));
  setInsertPointAfter(B, Call);

  if (!IsReturned) {
    unsigned Last = Call.arg_size() - 1;
    Value *Output = divertOutput(B, Call, Last, ArrayType::get(Ty, 2));
    Value *Slot = Call.getArgOperand(Last), *Exact = B.CreateLoad(Ty, Slot);
    B.CreateStore(createGraft(B, Exact, createModel(B, *Function->Rule, Arguments, Exact)), Output);
    B.CreateStore(B.CreateLoad(Ty, B.CreateConstGEP1_32(Ty, Slot, 1)),
                  B.CreateConstGEP1_32(Ty, Output, 1));
    return true;
  }

  Value *Result = createGraft(B, &Call, createModel(B, *Function->Rule, Arguments, &Call));
  for (Use *U : FormerUses)
    U->set(Result);
  if (Function->Result == SpecialFunction::WithComplement) {
    Value *Output = divertOutput(B, Call, Arguments.size(), Ty);
    Value *Exact = B.CreateLoad(Ty, Call.getArgOperand(Arguments.size()));
    Value *Complement = createGraft(B, Exact, B.CreateFNeg(Result));
    B.SetInsertPoint(
        SplitBlockAndInsertIfThen(B.CreateIsNotNull(Output), B.GetInsertPoint(), false));
    B.CreateStore(Complement, Output);
  }
  return true;
}

} // namespace kinase::lowering
