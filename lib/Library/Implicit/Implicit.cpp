#include "Library/Implicit/Implicit.h"

#include "Library/LinearMap.h"
#include "Support/Bitcode.h"
#include "Support/Calls.h"
#include "Support/Marks.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

/// A copy of Solve.c for one function, so that its requests need not guess it. Null if the entry
/// point is declared with another type.
static Function *copySolveFor(CallBase &Call) {
  Module &M = *Call.getModule();
  Function *Solve =
      importFunction(M, "implicitSolve", "kinase_implicit", "kinase_solve", Call.getFunctionType());
  if (!Solve)
    return nullptr;
  auto *Known = dyn_cast<Function>(Call.getArgOperand(0)->stripPointerCasts());
  Function *Placeholder = M.getFunction("kinase_implicit_callee");
  for (User *U : make_early_inc_range(Placeholder->users())) {
    U->replaceAllUsesWith(Known ? Known : U->getOperand(0));
    cast<Instruction>(U)->eraseFromParent();
  }
  Placeholder->eraseFromParent();
  return Solve;
}

void expandSolves(Module &M, Registry &Registered) {
  Function *Entry = M.getFunction("__enzyme_implicit");
  if (!Entry || !Entry->isDeclaration())
    return;
  for (CallBase *Call : callsTo(*Entry))
    if (Function *Solve = copySolveFor(*Call))
      Call->setCalledFunction(Solve);
  for (StringRef Name : {"kinase_implicit_begin", "kinase_implicit_end"})
    if (Function *F = M.getFunction(Name))
      marks::Inactive.set(*F);
  addLinearMap(Registered, "kinase_implicit_divide",
               {Type::getDoubleTy(M.getContext()), /*DestroysInput=*/false, /*Bytes=*/"",
                "kinase_implicit_keep", "kinase_implicit_release"});
}

} // namespace kinase
