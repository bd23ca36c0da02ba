#include "Reverse/Adjoints.h"

#include "Rules/BitOperations.h"
#include "Shadow/Sums.h"
#include "Support/Functions.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

/// Adding a negative zero changes nothing, so LLVM may drop the sum. That is not so of +0.
static Constant *neutral(Type *Ty, Type *FloatTy) {
  return Ty->getScalarType() == FloatTy && FloatTy->isFloatingPointTy()
             ? ConstantFP::getNegativeZero(Ty)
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

static bool isUsedInInnerLoop(const Instruction &I, const LoopInfo &Loops) {
  return any_of(I.uses(), [&](const Use &U) {
    const auto *Phi = dyn_cast<PHINode>(U.getUser());
    const Loop *L =
        Loops[Phi ? Phi->getIncomingBlock(U) : cast<Instruction>(U.getUser())->getParent()];
    return L && !L->contains(&I);
  });
}

Adjoints::Adjoints(const FunctionFacts &Facts, const Target &Machine, IRBuilderBase &B)
    : Facts(Facts), Machine(Machine), B(B) {
  LoopInfo Loops((DominatorTree(*Facts.F)));
  // A sum over a loop is tested for zero once, which is cheaper than a flag for each of its terms.
  for (const Instruction &I : instructions(*Facts.F))
    if (!Facts.StrongZero && passesFlags(Facts, I) && !isUsedInInnerLoop(I, Loops))
      Flagged.insert(&I);
}

Change Adjoints::nothing(Value *Old) const {
  return {neutral(Old->getType(), Facts[Old].Carried.FloatTy),
          ConstantInt::getTrue(flagTypeFor(Old->getType()))};
}

Adjoints::Local Adjoints::localFor(Value *Old) {
  Local &Found = Locals[Old];
  if (!Found.Sum) {
    Found.Sum = createLocal(B, Old->getType(), Old->getName() + ".adjoint");
    if (Flagged.contains(Old))
      Found.Idle = createLocal(B, flagTypeFor(Old->getType()), Old->getName() + ".idle");
    IRBuilder<> Entry(Found.Sum->getParent(), std::next(Found.Sum->getIterator()));
    store(Entry, Found, nothing(Old));
  }
  return Found;
}

Change Adjoints::load(Value *Old) {
  auto [Sum, Idle] = localFor(Old);
  return {B.CreateLoad(Old->getType(), Sum),
          Idle ? B.CreateLoad(Idle->getAllocatedType(), Idle) : nullptr};
}

void Adjoints::store(IRBuilderBase &At, Local To, Change Sum) const {
  At.CreateStore(Sum.V, To.Sum);
  if (To.Idle)
    At.CreateStore(Sum.Idle, To.Idle);
}

/// The pieces of a float that is taken apart get their adjoints one by one. These are put side by
/// side, as a sum would lose the low ones.
Type *Adjoints::floatTypeOfSum(Value *Old) const {
  Type *FloatTy = Facts[Old].Carried.FloatTy;
  if (!Old->getType()->isIntOrIntVectorTy())
    return FloatTy;
  auto Narrow = [&](const Use &U) {
    if (unsigned Width = Facts[U.getUser()].Carried.hasFloat() ? widthOfPiece(U, FloatTy) : 0)
      FloatTy = B.getIntNTy(std::min(Width, 32U));
  };
  for (const Use &U : Old->uses())
    isa<SelectInst>(U.getUser()) && isa<LoadInst, BitCastInst>(Old)
        ? (void)for_each(U.getUser()->uses(), Narrow)
        : Narrow(U);
  return FloatTy;
}

Change Adjoints::sum(Value *Old, Change Left, Change Right) {
  if (!Left || !Right)
    return Left ? Left : Right;
  const Instruction &Source =
      isa<Instruction>(Old) ? *cast<Instruction>(Old) : Facts.F->front().back();
  return {Summer(B, Machine, Source).add(Left.V, Right.V, floatTypeOfSum(Old)),
          flagOfSum(B, Left, Right)};
}

void Adjoints::add(Value *Old, Change Term) {
  if (Term && Facts[Old].Carried.hasFloat())
    Pending[Old] = sum(Old, Pending.lookup(Old), Flagged.contains(Old) ? Term : Term.V);
}

void Adjoints::addToElement(Value *Old, Value *Index, Value *Term) {
  Type *Ty = Old->getType(), *FloatTy = Facts[Old].Carried.FloatTy;
  if (FloatTy != Ty->getScalarType() || !FloatTy->isFloatingPointTy())
    return add(Old, B.CreateInsertElement(Constant::getNullValue(Ty), Term, Index));
  Value *SoFar = Pending.lookup(Old) ? Pending.lookup(Old).V : neutral(Ty, FloatTy);
  Pending[Old] =
      B.CreateInsertElement(SoFar, createSum(B, B.CreateExtractElement(SoFar, Index), Term), Index);
}

Change Adjoints::take(Value *Old) {
  if (!Facts[Old].Carried.hasFloat())
    return {};
  Change Adjoint = std::exchange(Pending[Old], Change());
  if (crossesBlocks(Old)) {
    Adjoint = sum(Old, load(Old), Adjoint);
    store(B, localFor(Old), nothing(Old));
  }
  Type *FloatTy = Facts[Old].Carried.FloatTy;
  if (Adjoint && isa<LoadInst, BitCastInst>(Old) && FloatTy->isIEEELikeFPTy() &&
      floatTypeOfSum(Old) != FloatTy)
    Summer(B, Machine, *cast<Instruction>(Old)).expectWhole(Adjoint.V, FloatTy);
  return Adjoint;
}

Value *Adjoints::takeOrZero(Value *Old) {
  Change Adjoint = take(Old);
  return Adjoint ? Adjoint.V : Constant::getNullValue(Old->getType());
}

void Adjoints::flush() {
  for (auto [Old, Term] : Pending.takeVector())
    if (Term)
      store(B, localFor(Old), sum(Old, load(Old), Term));
}

} // namespace kinase
