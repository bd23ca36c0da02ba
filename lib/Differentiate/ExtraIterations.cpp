#include "Differentiate/ExtraIterations.h"

#include "Core/Intrinsics.h"
#include "NormalForm/PrivateCopy.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

Function *addExtraIterations(Function &Normal, const Registry &Registered, Mode M) {
  auto IsAffected = [&](const Function &F) {
    return !Registered.ruleFor(originalSymbol(F), M) && reaches(F, isIterationCount);
  };
  if (!IsAffected(Normal))
    return nullptr;
  SmallVector<Function *> Copies = duplicateWithCallees(Normal, IsAffected);
  for (Function *Copy : Copies)
    for (Instruction &I : make_filter_range(instructions(*Copy), isIterationCount))
      I.setOperand(0, IRBuilder<>(&I).CreateAdd(I.getOperand(0), I.getOperand(1)));
  return Copies.front();
}

} // namespace kinase
