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

static Value updateByLane(Emitter &B, VectorType Ty, Value Tensor,
                          function_ref<Value(ValueRange, Value)> Update) {
  auto Ends = map_to_vector(Ty.getShape(), [&](int64_t Size) { return indexConstant(B, Size); });
  SmallVector<Value> Begins(Ends.size(), indexConstant(B, 0)),
      Steps(Ends.size(), indexConstant(B, 1));
  auto Body = [&](OpBuilder &, Location, ValueRange Lane, ValueRange Whole) -> scf::ValueVector {
    return {Update(Lane, Whole[0])};
  };
  return scf::buildLoopNest(B, B.getLoc(), Begins, Ends, Steps, Tensor, Body).results[0];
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
  return updateByLane(B, Op.getVectorType(), Op.getBase(), [&](ValueRange Lane, Value Whole) {
    auto Write = [&](ValueRange At) -> Value {
      return tensor::InsertOp::create(B, tensor::ExtractOp::create(B, Vector, Lane), Whole, At);
    };
    return accessLane(B, Op, Lane, Mask, Write, Whole);
  });
}

/// The place of a lane of a gather or a scatter. An index may lead past a row, into the next.
template <class OpT>
static SmallVector<Value> placeOf(Emitter &B, OpT Op, Value Indices, ValueRange Lane) {
  SmallVector<Value> At = Op.getOffsets();
  Value Carry = getValueOrCreateCastToIndexLike(B, B.getLoc(), B.getIndexType(),
                                                tensor::ExtractOp::create(B, Indices, Lane));
  for (int64_t Dim = At.size() - 1; Dim > 0; --Dim) {
    Value Index = arith::AddIOp::create(B, At[Dim], Carry);
    Value Size = tensor::DimOp::create(B, Op.getBase(), Dim);
    Carry = arith::FloorDivSIOp::create(B, Index, Size);
    At[Dim] = arith::SubIOp::create(B, Index, arith::MulIOp::create(B, Carry, Size));
  }
  if (!At.empty())
    At[0] = arith::AddIOp::create(B, At[0], Carry);
  return At;
}

Value lowerGather(Emitter &B, vector::GatherOp Op, Value Indices, Value Otherwise, Value Mask) {
  if (!isTensor(Op.getBase()))
    return {};
  return buildTable(B, emptyLike(B, Otherwise), [&](ValueRange Lane) {
    auto Read = [&]() -> Value {
      return tensor::ExtractOp::create(B, Op.getBase(), placeOf(B, Op, Indices, Lane));
    };
    Value IsSet = tensor::ExtractOp::create(B, Mask, Lane);
    return choose(B, IsSet, Read, tensor::ExtractOp::create(B, Otherwise, Lane));
  });
}

Value lowerScatter(Emitter &B, vector::ScatterOp Op, Value Indices, Value Vector, Value Mask) {
  return updateByLane(B, Op.getVectorType(), Op.getBase(), [&](ValueRange Lane, Value Whole) {
    auto Write = [&]() -> Value {
      Value Element = tensor::ExtractOp::create(B, Vector, Lane);
      return tensor::InsertOp::create(B, Element, Whole, placeOf(B, Op, Indices, Lane));
    };
    return choose(B, tensor::ExtractOp::create(B, Mask, Lane), Write, Whole);
  });
}

} // namespace mlir::kinase
