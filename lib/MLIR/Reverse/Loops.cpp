#include "MLIR/Reverse/Loops.h"

#include "MLIR/Support/Origins.h"

namespace mlir::kinase {

scf::ForOp buildLoop(Emitter &B, Value Begin, Value End, ValueRange Inits,
                     function_ref<SmallVector<Value>(Value, ValueRange)> Body) {
  auto Loop = scf::ForOp::create(B, Begin, End, indexConstant(B, 1), Inits,
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard Guard(B);
  B.setInsertionPointToStart(Loop.getBody());
  scf::YieldOp::create(B, Body(Loop.getInductionVar(), Loop.getRegionIterArgs()));
  return Loop;
}

Trips::Trips(scf::ForOp Loop)
    : CounterType(Loop.getStep().getType()), IsUnsigned(Loop.getUnsignedCmp()) {
  Emitter B(Loop.getLoc(), Loop);
  Begin = toIndex(B, Loop.getLowerBound());
  Step = toIndex(B, Loop.getStep());
  Value Span = B.createOrFold<arith::SubIOp>(toIndex(B, Loop.getUpperBound()), Begin);
  Span = B.createOrFold<arith::CeilDivSIOp>(Span, Step);
  Count = B.createOrFold<arith::MaxSIOp>(Span, indexConstant(B, 0));
}

Value Trips::numberOf(Emitter &B, Value Counter) const {
  return B.createOrFold<arith::DivUIOp>(B.createOrFold<arith::SubIOp>(toIndex(B, Counter), Begin),
                                        Step);
}

Value Trips::counterAt(Emitter &B, Value Number) const {
  Value Counter = B.createOrFold<arith::AddIOp>(B.createOrFold<arith::MulIOp>(Number, Step), Begin);
  return getValueOrCreateCastToIndexLike(B, B.getLoc(), CounterType, Counter);
}

Value Trips::toIndex(Emitter &B, Value V) const {
  if (IsUnsigned && !V.getType().isIndex())
    return arith::IndexCastUIOp::create(B, B.getIndexType(), V);
  return getValueOrCreateCastToIndexLike(B, B.getLoc(), B.getIndexType(), V);
}

Rows rowsOf(Type Ty, function_ref<Value(int64_t)> DynamicSize) {
  Rows Found{Ty, {}};
  if (auto Tensor = dyn_cast<RankedTensorType>(Ty))
    for (auto [Dim, Size] : llvm::enumerate(Tensor.getShape()))
      Found.Sizes.push_back(ShapedType::isDynamic(Size)
                                ? DynamicSize(Dim)
                                : getAsIndexOpFoldResult(Ty.getContext(), Size));
  return Found;
}

static SmallVector<OpFoldResult> prepend(OpFoldResult First, SmallVector<OpFoldResult> Rest) {
  Rest.insert(Rest.begin(), First);
  return Rest;
}

static SmallVector<OpFoldResult> copies(Emitter &B, size_t Count, int64_t Number) {
  return SmallVector<OpFoldResult>(Count, B.getIndexAttr(Number));
}

Value Rows::allocate(Emitter &B, Value Count) const {
  return tensor::EmptyOp::create(B, prepend(getAsOpFoldResult(Count), Sizes),
                                 isa<TensorType>(Row) ? getElementTypeOrSelf(Row) : Row);
}

Value Rows::read(Emitter &B, Value All, Value Index) const {
  if (!isa<TensorType>(Row))
    return tensor::ExtractOp::create(B, All, Index);
  return tensor::ExtractSliceOp::create(
      B, cast<RankedTensorType>(Row), All, prepend(Index, copies(B, Sizes.size(), 0)),
      prepend(B.getIndexAttr(1), Sizes), copies(B, Sizes.size() + 1, 1));
}

Value Rows::write(Emitter &B, Value V, Value All, Value Index) const {
  if (!isa<TensorType>(Row))
    return tensor::InsertOp::create(B, V, All, Index);
  return tensor::InsertSliceOp::create(B, V, All, prepend(Index, copies(B, Sizes.size(), 0)),
                                       prepend(B.getIndexAttr(1), Sizes),
                                       copies(B, Sizes.size() + 1, 1));
}

void yieldInPlace(scf::ForOp Loop, ArrayRef<bool> HasFixedShape) {
  Emitter B(Loop.getLoc(), Loop.getBody()->getTerminator());
  auto Copy = [&](Value From, Value To) {
    return linalg::CopyOp::create(B, From, To).getResult(0);
  };
  SmallVector<std::pair<OpOperand *, Value>> Moves;
  for (auto [Yielded, Argument, IsFixed] :
       zip(*Loop.getYieldedValuesMutable(), Loop.getRegionIterArgs(), HasFixedShape)) {
    Value New = Yielded.get();
    if (!IsFixed || originOfElements(New) == Argument)
      continue;
    // It may lie where another is about to go.
    if (!originOfPlace(New).getDefiningOp<tensor::EmptyOp>())
      Yielded.set(Copy(New, emptyLike(B, New)));
    Moves.emplace_back(&Yielded, Argument);
  }
  for (auto [Yielded, Argument] : Moves)
    Yielded->set(Copy(Yielded->get(), Argument));
}

} // namespace mlir::kinase
