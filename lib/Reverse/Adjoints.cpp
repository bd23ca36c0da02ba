#include "Reverse/Adjoints.h"

#include "Rules/BitOperations.h"
#include "Rules/ChainRule.h"
#include "Shadow/Sums.h"
#include "Support/Functions.h"

using namespace llvm;

namespace kinase {

/// Adding a negative zero changes nothing, so LLVM may drop the sum. That is not so of +0.
static Constant *neutral(Type *Ty, Type *Lane) {
  return Ty->getScalarType() == Lane && Lane->isFloatingPointTy() ? ConstantFP::getNegativeZero(Ty)
                                                                  : Constant::getNullValue(Ty);
}

static bool crossesBlocks(Value *Old) {
  auto *I = dyn_cast<Instruction>(Old);
  if (!I || isa<PHINode, InvokeInst>(I) ||
      (isa<ExtractValueInst>(I) && !isa<CallInst>(I->getOperand(0))))
    return true;
  return any_of(I->users(), [&](User *U) {
    // The reverse of a splat adds straight to its scalar.
    return isa<PHINode>(U) || (isa<InsertElementInst>(U) && crossesBlocks(U)) ||
           cast<Instruction>(U)->getParent() != I->getParent();
  });
}

AllocaInst *Adjoints::localFor(Value *Old) {
  AllocaInst *&Local = Locals[Old];
  if (!Local) {
    Local = createLocal(B, Old->getType(), Old->getName() + ".adjoint");
    IRBuilder<>(Local->getParent(), std::next(Local->getIterator()))
        .CreateStore(neutral(Old->getType(), Facts[Old].Carried.Lane), Local);
  }
  return Local;
}

/// The pieces of a float that is taken apart get their adjoints one by one. These are put side by
/// side, as a sum would lose the low ones.
Type *Adjoints::laneOfSum(Value *Old) const {
  Type *Lane = Facts[Old].Carried.Lane;
  if (!Old->getType()->isIntOrIntVectorTy())
    return Lane;
  auto Narrow = [&](const Use &U) {
    if (unsigned Width = Facts[U.getUser()].Carried.hasFloat() ? widthOfPiece(U, Lane) : 0)
      Lane = B.getIntNTy(std::min(Width, 32U));
  };
  for (const Use &U : Old->uses())
    isa<SelectInst>(U.getUser()) && isa<LoadInst, BitCastInst>(Old)
        ? (void)for_each(U.getUser()->uses(), Narrow)
        : Narrow(U);
  return Lane;
}

Value *Adjoints::sum(Value *Old, Value *Left, Value *Right) {
  if (!Left || !Right)
    return Left ? Left : Right;
  const Instruction &Source =
      isa<Instruction>(Old) ? *cast<Instruction>(Old) : Facts.F->front().back();
  return Summer(B, Machine, Source).add(Left, Right, laneOfSum(Old));
}

void Adjoints::add(Value *Old, Value *Change) {
  if (Change && Facts[Old].Carried.hasFloat())
    Pending[Old] = sum(Old, Pending.lookup(Old), Change);
}

void Adjoints::addToElement(Value *Old, Value *Index, Value *Change) {
  Type *Ty = Old->getType(), *Lane = Facts[Old].Carried.Lane;
  if (Lane != Ty->getScalarType() || !Lane->isFloatingPointTy())
    return add(Old, B.CreateInsertElement(Constant::getNullValue(Ty), Change, Index));
  Value *SoFar = Pending.lookup(Old) ? Pending.lookup(Old) : neutral(Ty, Lane);
  Pending[Old] = B.CreateInsertElement(
      SoFar, createSum(B, B.CreateExtractElement(SoFar, Index), Change), Index);
}

Value *Adjoints::take(Value *Old) {
  if (!Facts[Old].Carried.hasFloat())
    return nullptr;
  Value *Adjoint = std::exchange(Pending[Old], nullptr);
  if (crossesBlocks(Old)) {
    AllocaInst *Local = localFor(Old);
    Adjoint = sum(Old, B.CreateLoad(Old->getType(), Local), Adjoint);
    B.CreateStore(neutral(Old->getType(), Facts[Old].Carried.Lane), Local);
  }
  Type *Lane = Facts[Old].Carried.Lane;
  if (Adjoint && isa<LoadInst, BitCastInst>(Old) && Lane->isIEEELikeFPTy() &&
      laneOfSum(Old) != Lane)
    Summer(B, Machine, *cast<Instruction>(Old)).expectWhole(Adjoint, Lane);
  return Adjoint;
}

Value *Adjoints::takeOrZero(Value *Old) {
  Value *Adjoint = take(Old);
  return Adjoint ? Adjoint : Constant::getNullValue(Old->getType());
}

void Adjoints::flush() {
  for (auto [Old, Change] : Pending.takeVector())
    if (Change) {
      AllocaInst *Local = localFor(Old);
      B.CreateStore(sum(Old, B.CreateLoad(Old->getType(), Local), Change), Local);
    }
}

} // namespace kinase
