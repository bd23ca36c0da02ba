#include "VectorMode/Batch.h"

#include "Core/Derivative.h"
#include "Loops/Widener.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

Function *widenForBatch(const Function &Normal, const SmallBitVector &Varying, unsigned Width) {
  if (Normal.arg_size() != Varying.size() || any_of(Normal.args(), [](const Argument &Parameter) {
        return Parameter.getType()->isAggregateType();
      }))
    return nullptr;
  if (any_of(instructions(Normal),
             [](const Instruction &I) { return I.mayHaveSideEffects() || isa<AllocaInst>(I); }))
    return nullptr;
  Function &Narrow = *createFunctionLike(Normal, Normal.getFunctionType(), ".batch");
  ValueToValueMapTy Map;
  copyBody(Normal, Narrow, Map);
  setVaryingSignature(Narrow,
                      {Varying, SmallBitVector(leavesOf(Normal.getReturnType()).size(), true)});
  return expectedToOptional(widen(Narrow, Width)).value_or(nullptr);
}

} // namespace kinase
