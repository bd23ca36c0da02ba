// A transfer that stays in bounds and has no mask is a slice. Others go element by element.

#include "MLIR/Normalize/Transfers.h"

#include "MLIR/Support/Generics.h"

namespace mlir::kinase {

static bool isOnTensor(VectorTransferOpInterface Op) {
  return isTensor(Op.getBase()) && !isa<VectorType>(Op.getShapedType().getElementType());
}

/// The part of the tensor that a transfer spans, with the map to it from the vector's indices.
static Indexed windowOf(Emitter &B, VectorTransferOpInterface Op) {
  auto Sizes = getAsIndexOpFoldResult(B.getContext(), Op.getTransferChunkAccessed());
  SmallVector<OpFoldResult> Ones(Sizes.size(), B.getIndexAttr(1));
  return {tensor::ExtractSliceOp::create(B, Op.getBase(), getAsOpFoldResult(Op.getIndices()), Sizes,
                                         Ones),
          inverseAndBroadcastProjectedPermutation(Op.getPermutationMap())};
}

static Value choose(Emitter &B, Value Condition, function_ref<Value()> Then, Value Otherwise) {
  return scf::IfOp::create(
             B, Condition, [&](OpBuilder &, Location) { scf::YieldOp::create(B, Then()); },
             [&](OpBuilder &, Location) { scf::YieldOp::create(B, Otherwise); })
      .getResult(0);
}

/// Gives `Access` the place of one lane in the tensor, unless it is masked or out of bounds.
static Value accessLane(Emitter &B, VectorTransferOpInterface Op, ValueRange Lane, Value Mask,
                        function_ref<Value(ValueRange)> Access, Value Otherwise) {
  SmallVector<Value> At = Op.getIndices(), InMask;
  Value Exists = constant(B, B.getI1Type(), 1);
  for (auto [Dim, Index] : llvm::enumerate(At)) {
    std::optional<unsigned> Along =
        Op.getPermutationMap().getResultPosition(B.getAffineDimExpr(Dim));
    if (!Along)
      continue;
    InMask.push_back(Lane[*Along]);
    Index = arith::AddIOp::create(B, Index, Lane[*Along]);
    Value Size = tensor::DimOp::create(B, Op.getBase(), Dim);
    Exists = arith::AndIOp::create(
        B, Exists, arith::CmpIOp::create(B, arith::CmpIPredicate::ult, Index, Size));
  }
  if (Mask) {
    InMask.resize(cast<ShapedType>(Mask.getType()).getRank(), indexConstant(B, 0));
    Exists = arith::AndIOp::create(B, Exists, tensor::ExtractOp::create(B, Mask, InMask));
  }
  return choose(B, Exists, [&] { return Access(At); }, Otherwise);
}

Value lowerRead(Emitter &B, vector::TransferReadOp Op, Value Empty, Value Mask) {
  if (!isOnTensor(Op))
    return {};
  if (!Mask && !Op.hasOutOfBoundsDim())
    return buildCopy(B, windowOf(B, Op), {Empty, B.getMultiDimIdentityMap(Op.getTransferRank())});
  auto Read = [&](ValueRange At) -> Value {
    return tensor::ExtractOp::create(B, Op.getBase(), At);
  };
  return buildTable(B, Empty, [&](ValueRange Lane) {
    return accessLane(B, Op, Lane, Mask, Read, Op.getPadding());
  });
}

Value lowerWrite(Emitter &B, vector::TransferWriteOp Op, Value Vector, Value Mask) {
  if (!isOnTensor(Op))
    return {};
  if (!Mask && !Op.hasOutOfBoundsDim()) {
    auto Where = windowOf(B, Op).V.getDefiningOp<tensor::ExtractSliceOp>();
    Value Part = buildCopy(B, {Vector, Op.getPermutationMap()},
                           {emptyLike(B, Where), B.getMultiDimIdentityMap(Op.getIndices().size())});
    return tensor::InsertSliceOp::create(B, Part, Op.getBase(), Where.getMixedOffsets(),
                                         Where.getMixedSizes(), Where.getMixedStrides());
  }
  auto Ends = map_to_vector(Op.getVectorType().getShape(),
                            [&](int64_t Size) { return indexConstant(B, Size); });
  SmallVector<Value> Begins(Ends.size(), indexConstant(B, 0)),
      Steps(Ends.size(), indexConstant(B, 1));
  auto Body = [&](OpBuilder &, Location, ValueRange Lane, ValueRange Whole) -> scf::ValueVector {
    auto Write = [&](ValueRange At) -> Value {
      return tensor::InsertOp::create(B, tensor::ExtractOp::create(B, Vector, Lane), Whole[0], At);
    };
    return {accessLane(B, Op, Lane, Mask, Write, Whole[0])};
  };
  return scf::buildLoopNest(B, B.getLoc(), Begins, Ends, Steps, Op.getBase(), Body).results[0];
}

Value lowerGather(Emitter &B, vector::GatherOp Op, Value Indices, Value Otherwise, Value Mask) {
  if (!isTensor(Op.getBase()))
    return {};
  // An index may lead past the end of a row, into the next.
  Value First = indexConstant(B, 0);
  for (auto [Dim, Offset] : llvm::enumerate(Op.getOffsets()))
    First = arith::AddIOp::create(
        B, arith::MulIOp::create(B, First, tensor::DimOp::create(B, Op.getBase(), Dim)), Offset);
  Value Flat = Op.getBase();
  if (int64_t Rank = Op.getOffsets().size(); Rank > 1)
    Flat = tensor::CollapseShapeOp::create(B, Flat,
                                           ReassociationIndices(llvm::to_vector(llvm::seq(Rank))));
  return buildTable(B, emptyLike(B, Otherwise), [&](ValueRange Lane) {
    auto Read = [&]() -> Value {
      Value Index = getValueOrCreateCastToIndexLike(B, B.getLoc(), B.getIndexType(),
                                                    tensor::ExtractOp::create(B, Indices, Lane));
      return tensor::ExtractOp::create(B, Flat, ValueRange(arith::AddIOp::create(B, First, Index)));
    };
    Value IsSet = tensor::ExtractOp::create(B, Mask, Lane);
    return choose(B, IsSet, Read, tensor::ExtractOp::create(B, Otherwise, Lane));
  });
}

} // namespace mlir::kinase
