#include "Rewrites/Variation.h"

#include "Rules/IROperations.h"
#include "Rules/LibraryFunctions.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

static bool isLibraryCall(const Instruction &I, LibraryFunction::Kind K) {
  const LibraryFunction *Known =
      isa<CallBase>(I) ? findLibraryFunction(cast<CallBase>(I)) : nullptr;
  return Known && Known->K == K && Known->First == 0;
}

Variation::Variation(Function &Term, unsigned Parameters) : Term(Term), Live(findLiveBlocks(Term)) {
  for (Instruction &I : instructions(Term))
    if (Live.contains(I.getParent()) && isLibraryCall(I, LibraryFunction::Allocate))
      Private.insert(&I);
  for (unsigned Index : seq(Parameters))
    Varying.insert(Term.getArg(Index));
  for (size_t Next = 0; Next < Private.size(); Next++)
    for (const User *U : Private[Next]->users())
      if (isa<GetElementPtrInst, PHINode, SelectInst>(U))
        Private.insert(U);
      else if (isa<LoadInst, StoreInst>(U))
        Varying.insert(U);
  for (size_t Next = 0; Next < Varying.size(); Next++)
    Varying.insert(Varying[Next]->user_begin(), Varying[Next]->user_end());
}

bool Variation::isPrivateDistance(const Value *V) const {
  const Value *To = nullptr, *From = nullptr;
  return match(V, m_Sub(m_PtrToInt(m_Value(To)), m_PtrToInt(m_Value(From)))) && isPrivate(To) &&
         isPrivate(From);
}

LoadSet Variation::findConsecutiveLoads(ArrayRef<Value *> Steps, ScalarEvolution &SE) const {
  ValueToSCEVMapTy NextLane;
  for (auto [Parameter, Step] : zip(Term.args(), Steps))
    if (Step)
      NextLane[&Parameter] = SE.getAddExpr(SE.getSCEV(&Parameter), SE.getSCEV(Step));
  LoadSet Consecutive;
  for (Instruction &I : instructions(Term)) {
    if (!isa<LoadInst>(I) || !varies(&I) || isPrivate(I.getOperand(0)) ||
        !I.getType()->isFloatingPointTy())
      continue;
    const SCEV *Address = SE.getSCEV(I.getOperand(0));
    bool IsOpaque = SCEVExprContains(Address, [&](const SCEV *Part) {
      const auto *Leaf = dyn_cast<SCEVUnknown>(Part);
      return Leaf && varies(Leaf->getValue()) && !NextLane.contains(Leaf->getValue());
    });
    const SCEV *Gap =
        SE.getMinusSCEV(SCEVParameterRewriter::rewrite(Address, SE, NextLane), Address);
    if (!IsOpaque && isa<SCEVConstant>(Gap) &&
        Gap == SE.getStoreSizeOfExpr(Gap->getType(), I.getType()))
      Consecutive.insert(&I);
  }
  return Consecutive;
}

/// Whether a user of a private pointer stays right when the offsets are scaled.
bool Variation::keepsPrivate(const Instruction &I) const {
  if (isa<PHINode, SelectInst, ICmpInst>(I))
    return all_of(I.operands(), [&](const Value *V) {
      return !V->getType()->isPointerTy() || isPrivate(V) || isa<ConstantPointerNull>(V);
    });
  if (isa<PtrToIntInst>(I))
    return !varies(&I) && all_of(I.users(), [&](const User *U) { return isPrivateDistance(U); });
  if (isa<StoreInst>(I))
    return !isPrivate(I.getOperand(0));
  if (const auto *Fill = dyn_cast<MemSetInst>(&I))
    return !Fill->isVolatile();
  return isa<LoadInst, GetElementPtrInst>(I) || isLibraryCall(I, LibraryFunction::Release);
}

bool Variation::canWiden(const Instruction &I) const {
  if (isa<ReturnInst, InsertValueInst>(I))
    return I.getParent() == findReturn(Term)->getParent();
  Type *Ty = isa<StoreInst>(I) ? I.getOperand(0)->getType() : I.getType();
  if (!Ty->isFloatTy() && !Ty->isDoubleTy() && !Ty->isIntOrPtrTy())
    return false;
  if (const auto *Call = dyn_cast<CallInst>(&I))
    return !Call->mayReadOrWriteMemory() &&
           (findScalarRule(I) || isTriviallyVectorizable(Call->getIntrinsicID()));
  return isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, PHINode, FreezeInst,
             GetElementPtrInst, LoadInst, StoreInst>(I) &&
         none_of(I.operands(), [](const Value *V) { return V->getType()->isVectorTy(); });
}

bool Variation::canRunInStep() const {
  SmallDenseSet<uint64_t, 2> ElementSizes;
  for (const Instruction &I : instructions(Term)) {
    bool UsesPrivate = any_of(I.operands(), [&](const Value *V) { return isPrivate(V); });
    if ((UsesPrivate && !keepsPrivate(I)) || (varies(&I) && !canWiden(I)) || I.isVolatile())
      return false;
    if (UsesPrivate && isa<LoadInst, StoreInst>(I)) {
      if (!getLoadStoreType(&I)->isFloatingPointTy())
        return false;
      ElementSizes.insert(I.getDataLayout().getTypeStoreSize(getLoadStoreType(&I)));
    }
    // A path that does not return is taken by the first lane already, and so only once.
    if (Live.contains(I.getParent()) ? I.mayWriteToMemory() && !UsesPrivate && !isPrivate(&I)
                                     : varies(&I))
      return false;
  }
  return ElementSizes.size() <= 1;
}

} // namespace kinase
