#include "MLIR/Support/Origins.h"

namespace mlir::kinase {
namespace {

/// What a result has in common with the destination that it came from.
enum class Kept { Elements, Shape };

} // namespace

static Value originOf(Value V, Kept What, Operation *Within = nullptr);

static bool keeps(scf::ForOp Loop, unsigned Position, Kept What) {
  return originOf(Loop.getYieldedValues()[Position], What, Loop) == Loop.getRegionIterArg(Position);
}

/// The tensor whose sizes a `tensor.empty` copies, or null.
static Value modelOf(tensor::EmptyOp Empty) {
  Value Model;
  for (auto [Dim, Size] : llvm::enumerate(Empty.getMixedSizes())) {
    if (isa<Attribute>(Size))
      continue;
    auto Query = cast<Value>(Size).getDefiningOp<tensor::DimOp>();
    if (!Query || Query.getConstantIndex() != static_cast<int64_t>(Dim) ||
        Query.getSource().getType() != Empty.getType() || (Model && Model != Query.getSource()))
      return {};
    Model = Query.getSource();
  }
  return Model;
}

/// One step back, or null.
static Value predecessorOf(OpResult Result, Kept What) {
  Operation *Op = Result.getOwner();
  unsigned I = Result.getResultNumber();
  if (auto Loop = dyn_cast<scf::ForOp>(Op))
    return (What == Kept::Shape ? keepsShape(Loop, I) : keeps(Loop, I, What))
               ? Loop.getInitArgs()[I]
               : Value();
  if (auto If = dyn_cast<scf::IfOp>(Op)) {
    Value Then = originOf(If.thenYield().getOperand(I), What, If);
    return Then == originOf(If.elseYield().getOperand(I), What, If) ? Then : Value();
  }
  if (What == Kept::Elements && !isa<tensor::InsertOp, tensor::InsertSliceOp>(Op))
    return {};
  if (auto Empty = dyn_cast<tensor::EmptyOp>(Op))
    return modelOf(Empty);
  auto Update = dyn_cast<DestinationStyleOpInterface>(Op);
  return Update ? Update.getTiedOpOperand(Result)->get() : Value();
}

static Value originOf(Value V, Kept What, Operation *Within) {
  while (isa<OpResult>(V) && isTensor(V) && (!Within || Within->isAncestor(V.getDefiningOp()))) {
    Value Earlier = predecessorOf(cast<OpResult>(V), What);
    if (!Earlier)
      break;
    V = Earlier;
  }
  return V;
}

Value originOfShape(Value V) { return originOf(V, Kept::Shape); }
Value originOfElements(Value V) { return originOf(V, Kept::Elements); }

bool keepsShape(scf::ForOp Loop, unsigned Position) {
  Value Argument = Loop.getRegionIterArg(Position);
  if (!isTensor(Argument) || cast<ShapedType>(Argument.getType()).hasStaticShape())
    return isTensor(Argument);
  Value Origin = originOf(Loop.getYieldedValues()[Position], Kept::Shape, Loop);
  return Origin == Argument || Origin == Loop.getInitArgs()[Position];
}

Value sizeOf(Emitter &B, Value Tensor, int64_t Dim) {
  Tensor = originOfShape(Tensor);
  SmallVector<OpFoldResult> Sizes;
  if (auto Empty = Tensor.getDefiningOp<tensor::EmptyOp>())
    Sizes = Empty.getMixedSizes();
  if (auto Slice = Tensor.getDefiningOp<tensor::ExtractSliceOp>())
    for (auto [Whole, Size] : llvm::enumerate(Slice.getMixedSizes()))
      if (!Slice.getDroppedDims().test(Whole))
        Sizes.push_back(Size);
  if (Sizes.empty())
    return B.createOrFold<tensor::DimOp>(Tensor, Dim);
  return getValueOrCreateConstantIndexOp(B, B.getLoc(), Sizes[Dim]);
}

bool isUpdatedInPart(Value V) {
  auto Argument = dyn_cast<BlockArgument>(originOfElements(V));
  auto Loop = Argument ? dyn_cast<scf::ForOp>(Argument.getOwner()->getParentOp()) : nullptr;
  return Loop && isTensor(V) &&
         keeps(Loop, Loop.getTiedLoopResult(Argument).getResultNumber(), Kept::Elements);
}

Value originOfPlace(Value V) {
  if (auto Loop = V.getDefiningOp<scf::ForOp>())
    return originOfPlace(Loop.getTiedLoopInit(cast<OpResult>(V))->get());
  auto Update = V.getDefiningOp<DestinationStyleOpInterface>();
  return Update ? originOfPlace(Update.getTiedOpOperand(cast<OpResult>(V))->get()) : V;
}

} // namespace mlir::kinase
