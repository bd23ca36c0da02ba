#include "Requests/Ownership.h"

#include "Analysis/Escapes.h"
#include "Requests/Interface.h"
#include "Rules/LibraryFunctions.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {

static bool isOwnMemory(Value *Pointer, const Function &Subject, unsigned CallersLeft = 4) {
  Value *Object = getUnderlyingObject(lookThroughCopies(Pointer));
  if (isHandedOut(*Object, Subject))
    return false;
  if (auto *Parameter = dyn_cast<Argument>(Object)) {
    Function &F = *Parameter->getParent();
    return CallersLeft && F.hasLocalLinkage() && all_of(F.uses(), [&](Use &U) {
             auto *Call = dyn_cast<CallBase>(U.getUser());
             return Call && Call->isCallee(&U) && Parameter->getArgNo() < Call->arg_size() &&
                    isOwnMemory(Call->getArgOperand(Parameter->getArgNo()), Subject,
                                CallersLeft - 1);
           });
  }
  if (auto *Call = dyn_cast<CallBase>(Object)) {
    const LibraryFunction *Known = findLibraryFunction(*Call);
    return Known && Known->allocates();
  }
  return isa<AllocaInst>(Object) ||
         (isa<GlobalVariable>(Object) && cast<GlobalVariable>(Object)->hasLocalLinkage());
}

bool ownsActiveMemory(const Request &R) {
  return all_of(R.Parameters, [&](const Request::Parameter &P) {
    return P.K == Request::Parameter::Constant || !P.Ty->isPointerTy() || P.isResult() ||
           isOwnMemory(P.Primals[0], *R.Target);
  });
}

} // namespace kinase
