#include "Analysis/FloatBits.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

using ValueStack = SmallVector<const Value *>;

static bool isMove(const Value *V) {
  return isa<Instruction>(V) && !movedOperands(*cast<Instruction>(V)).empty();
}

bool isOnlyMoved(const Value *V) {
  return V->getType()->isFPOrFPVectorTy() && (isa<LoadInst>(V) || isMove(V)) &&
         all_of(V->users(), [](const User *U) { return isa<StoreInst>(U) || isMove(U); });
}

static bool computesInteger(const Value *V) {
  return V->getType()->isIntOrIntVectorTy() && !V->getType()->isIntOrIntVectorTy(1) &&
         (isa<BinaryOperator, SExtInst, IntrinsicInst>(V) || isMove(V));
}

/// Adds to `Found` all that `Admits` and that `Pending` leads to through `Next`.
template <class Test, class Step>
static void flood(ValueStack Pending, DenseSet<const Value *> &Found, Test Admits, Step Next) {
  DenseSet<const Value *> Seen;
  while (!Pending.empty()) {
    const Value *V = Pending.pop_back_val();
    if (isa<Constant>(V) || !Admits(V) || !Seen.insert(V).second)
      continue;
    Found.insert(V);
    Next(V, Pending);
  }
}

FloatBits::FloatBits(Function &F) {
  ValueStack Resized, FromFloats, ToFloats;
  for (Instruction &I : instructions(F)) {
    if (!isa<BitCastInst>(I))
      continue;
    Type *From = I.getOperand(0)->getType()->getScalarType(), *To = I.getType()->getScalarType();
    if (From->isFloatingPointTy() && To->isFloatingPointTy() && From != To)
      Resized.append({&I, I.getOperand(0)});
    else if (From->isFloatingPointTy())
      FromFloats.push_back(&I);
    else if (To->isFloatingPointTy())
      ToFloats.push_back(I.getOperand(0));
  }
  flood(Resized, Disguised, isOnlyMoved, [](const Value *V, ValueStack &Pending) {
    append_range(Pending, V->users());
    append_range(Pending, cast<Instruction>(V)->operand_values());
  });
  // Where paths join, a float's bits may meet a true integer, as in a union held in a register.
  auto IsFloatOnEveryPath = [&](const Value *V) {
    return computesInteger(V) &&
           (!isa<PHINode, SelectInst>(V) ||
            all_of(movedOperands(*cast<Instruction>(V)), [&](unsigned Index) {
              return Evident.contains(cast<Instruction>(V)->getOperand(Index));
            }));
  };
  flood(FromFloats, Evident, IsFloatOnEveryPath,
        [](const Value *V, ValueStack &Pending) { append_range(Pending, V->users()); });
  auto IsInteger = [](const Value *V) { return V->getType()->isIntOrIntVectorTy(); };
  flood(ToFloats, Evident, IsInteger, [](const Value *V, ValueStack &Pending) {
    if (isMove(V) && !isa<PHINode, SelectInst>(V))
      append_range(Pending, cast<Instruction>(V)->operand_values());
  });
}

bool carriesThrough(const BinaryOperator &I, BitEffect Effect, const FloatBits &Bits) {
  return Effect == BitEffect::Moves ||
         (Effect == BitEffect::Scales && (I.isBitwiseLogicOp() || Bits.isEvident(&I)));
}

} // namespace kinase
