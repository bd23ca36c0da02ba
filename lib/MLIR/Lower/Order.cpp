// Computing a tensor just before it is needed.
//
// A gradient runs the whole function first, although much of what that computes is only read by
// the reverse sweep. Such a tensor waits in memory, and has left the cache when its turn comes. A
// generic therefore moves down to its first user, unless its operands would then keep more memory
// alive than its results do now.

#include "MLIR/Passes.h"
#include "MLIR/Support/Values.h"

namespace mlir::kinase {

static bool isLargeOrDynamic(Type Ty) {
  constexpr int64_t FewestElements = 256;
  auto Tensor = dyn_cast<ShapedType>(Ty);
  return Tensor && (!Tensor.hasStaticShape() || Tensor.getNumElements() >= FewestElements);
}

/// Constants take no room of their own, and each user gets a new fill or empty tensor anyway.
static bool takesRoom(Value V) {
  return isLargeOrDynamic(V.getType()) && !matchPattern(V, m_Constant()) &&
         !isa_and_present<linalg::FillOp, tensor::EmptyOp>(V.getDefiningOp());
}

static int64_t elementsIn(ValueRange Tensors) {
  int64_t Total = 0;
  for (Type Ty : Tensors.getTypes())
    Total += cast<ShapedType>(Ty).getNumElements();
  return Total;
}

/// The first operation that must stay after it: a user, one with effects, or one that may work in
/// the place of what it reads.
static Operation *limitOf(Operation *Op, ArrayRef<Value> Read) {
  DenseSet<Operation *> Limits;
  for (Value V : join(Op->getResults(), Read)) {
    for (OpOperand &Use : V.getUses()) {
      auto Reader = dyn_cast<linalg::LinalgOp>(Use.getOwner());
      if (V.getDefiningOp() == Op || !Reader || !Reader.isDpsInput(&Use))
        Limits.insert(Op->getBlock()->findAncestorOpInBlock(*Use.getOwner()));
    }
  }
  Operation *Next = Op->getNextNode();
  while (Next->getNextNode() && !Limits.contains(Next) && isMemoryEffectFree(Next))
    Next = Next->getNextNode();
  return Next;
}

static void delay(linalg::GenericOp Op) {
  SmallVector<Value> Read = filter_to_vector(valuesUsedBy(Op), takesRoom);
  auto IsPlain = [](Value V) {
    return cast<ShapedType>(V.getType()).hasStaticShape() &&
           (isa<BlockArgument>(V) || V.getDefiningOp<linalg::LinalgOp>());
  };
  if (!Op.hasPureTensorSemantics() || !isMemoryEffectFree(Op) ||
      none_of(Op.getResults(), takesRoom) || !all_of(join(Read, Op.getResults()), IsPlain))
    return;
  Operation *Limit = limitOf(Op, Read);
  erase_if(Read, [&](Value V) {
    return any_of(V.getUsers(), [&](Operation *User) {
      Operation *Beside = Op->getBlock()->findAncestorOpInBlock(*User);
      return !Beside || !Beside->isBeforeInBlock(Limit);
    });
  });
  if (elementsIn(Read) <= elementsIn(Op.getResults()))
    Op->moveBefore(Limit);
}

LogicalResult delayTensors(ModuleOp Module) {
  SmallVector<linalg::GenericOp> All;
  Module.walk([&](linalg::GenericOp Op) { All.push_back(Op); });
  for_each(llvm::reverse(All), delay);
  return success();
}

} // namespace mlir::kinase
