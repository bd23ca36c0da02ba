// The steps that all rewrites of a call share.

#include "Lowering/Rewrite.h"

#include "Core/Intrinsics.h"
#include "Rules/IROperations.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

using namespace llvm;

namespace kinase::lowering {

Rewrite::Rewrite(CallBase &Original)
    : Call(*dropUnwindEdge(Original)), B(Call.getNextNode()),
      FormerUses(make_pointer_range(Call.uses())) {
  B.SetCurrentDebugLocation(Call.getDebugLoc());
}

Value *Rewrite::operation(StringRef Name, ArrayRef<Value *> Operands) {
  return createOperation(B, scalarRule(Name), Operands);
}

Value *Rewrite::assemble(ArrayRef<Value *> Elements) {
  Type *Ty = Call.getType();
  if (!Ty->isAggregateType() && !Ty->isVectorTy())
    return Elements.front();
  Value *Result = PoisonValue::get(Ty);
  for (unsigned Index : seq<unsigned>(Elements.size()))
    Result = Ty->isVectorTy() ? B.CreateInsertElement(Result, Elements[Index], Index)
                              : B.CreateInsertValue(Result, Elements[Index], Index);
  return Result;
}

void Rewrite::replaceWith(Value *Result) {
  if (Result)
    Call.replaceAllUsesWith(Result);
  Call.eraseFromParent();
}

void Rewrite::wrapIn(Value *Result) {
  marks::Inactive.set(Call);
  Call.setDoesNotThrow();
  for (Use *U : FormerUses)
    U->set(Result);
}

void Rewrite::graft(Value *Model) { wrapIn(createGraft(B, &Call, Model)); }

} // namespace kinase::lowering
