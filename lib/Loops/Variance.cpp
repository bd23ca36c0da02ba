#include "Loops/Variance.h"

#include "Core/Intrinsics.h"
#include "Rules/IROperations.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

std::optional<VaryingSignature> varyingSignatureOfCall(const Value &V) {
  const auto *Call = dyn_cast<CallBase>(&V);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee ? varyingSignatureOf(*Callee) : std::nullopt;
}

/// Whether the instruction varies if one of its operands does.
static bool followsOperands(const Instruction &I) {
  return directionOperationOf(I) == DirectionOperation::None && !varyingSignatureOfCall(I) &&
         !I.isTerminator();
}

bool Variance::isSource(const Instruction &I) const {
  if (std::optional<VaryingSignature> Callee = varyingSignatureOfCall(I))
    return Callee->Results.size() == 1 && Callee->Results[0];
  if (const auto *Extract = dyn_cast<ExtractValueInst>(&I))
    if (std::optional<VaryingSignature> Callee = varyingSignatureOfCall(*Extract->getOperand(0)))
      return Callee->Results[Extract->getIndices().front()];
  auto IsVaryingConstant = [&](const Value *V) { return isa<Constant>(V) && varies(V); };
  return marks::PerDirection.isOn(I) || directionOperationOf(I) == DirectionOperation::Split ||
         (followsOperands(I) && any_of(I.operands(), IsVaryingConstant));
}

Variance::Variance(const Function &F) : F(F) {
  SmallVector<const Value *> Work;
  auto Add = [&](const Value *V) {
    if (Varying.insert(V).second)
      Work.push_back(V);
  };
  VaryingSignature Own = varyingSignatureOf(F).value_or(VaryingSignature());
  for (unsigned Index : Own.Parameters.set_bits())
    Add(F.getArg(Index));
  for (const Instruction &I : instructions(F))
    if (isSource(I))
      Add(&I);
  while (!Work.empty())
    for (const User *U : Work.pop_back_val()->users())
      if (followsOperands(*cast<Instruction>(U)))
        Add(U);
}

bool Variance::varies(const Value *V) const {
  if (isa<ConstantExpr, ConstantAggregate>(V))
    return any_of(cast<Constant>(V)->operands(), [&](const Value *Part) { return varies(Part); });
  return isa<Constant>(V) ? marks::PerDirection.isOn(*V) : Varying.contains(V);
}

/// Whether the call touches nothing of the program's but what its varying arguments lead to.
static bool suitsOneLane(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  if (marks::PerDirection.isOn(Call) || Call.onlyReadsMemory() || findScalarRule(Call) ||
      isExchange(Call))
    return true;
  return Callee && (Callee->isIntrinsic() || marks::ShadowOnly.isOn(*Callee) ||
                    Callee->getName().starts_with("kinase_") || findLibraryFunction(*Callee));
}

bool Variance::conflicts(const Instruction &I) const {
  auto Exceeds = [&](ArrayRef<Value *> Given, const SmallBitVector &Allowed) {
    return any_of(enumerate(Given),
                  [&](auto Each) { return varies(Each.value()) && !Allowed[Each.index()]; });
  };
  if (std::optional<VaryingSignature> Callee = varyingSignatureOfCall(I))
    return Exceeds(Values(cast<CallBase>(I).args()), Callee->Parameters);
  if (isa<ReturnInst>(I) && I.getNumOperands())
    return Exceeds(suppliedLeaves(I.getOperand(0)),
                   varyingSignatureOf(F).value_or(VaryingSignature()).Results);
  if (I.isTerminator())
    return any_of(I.operands(), [&](const Value *V) { return varies(V); });
  if (!varies(&I) || directionOperationOf(I) != DirectionOperation::None)
    return false;
  if (isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst, MemIntrinsic>(I))
    return !varies(I.getOperand(isa<StoreInst>(I) ? 1 : 0));
  return isa<CallBase>(I) && !suitsOneLane(cast<CallBase>(I));
}

const Instruction *Variance::findConflict() const {
  for (const Instruction &I : instructions(F))
    if (conflicts(I))
      return &I;
  return nullptr;
}

} // namespace kinase
