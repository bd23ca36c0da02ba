#include "Requests/Nesting.h"

#include "NormalForm/PrivateCopy.h"
#include "Requests/Interface.h"
#include "Support/Functions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static bool isSubjectOfRequest(const Function &F) {
  return any_of(F.users(), [](const User *U) { return isRequest(*U); });
}

static bool callsIndirectly(const Instruction &I) {
  return isa<CallBase>(I) && cast<CallBase>(I).isIndirectCall();
}

bool mayBeNested(const CallBase &Request) {
  SmallSetVector<const Value *, 8> Callers;
  Callers.insert(Request.getFunction());
  bool Escapes = false;
  for (size_t Next = 0; Next < Callers.size(); Next++)
    for (const Use &U : Callers[Next]->uses()) {
      const User *By = U.getUser();
      if (isRequest(*By))
        return true;
      if (isa<GlobalAlias>(By))
        Callers.insert(By);
      else if (const auto *I = dyn_cast<Instruction>(By); I && !isPrivateCopy(*I->getFunction()))
        Callers.insert(I->getFunction());
      Escapes |= !isa<CallBase>(By) || !cast<CallBase>(By)->isCallee(&U);
    }
  return Escapes && any_of(*Request.getModule(), [](const Function &F) {
           return !F.isDeclaration() && isSubjectOfRequest(F) && reaches(F, callsIndirectly);
         });
}

} // namespace kinase
