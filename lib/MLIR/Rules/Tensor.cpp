// The operations of `tensor` only move elements, so they are linear. A read adds to the part of
// the adjoint that it touches and leaves the rest alone, which bufferization does in place.

#include "MLIR/Rules/Rules.h"
#include "MLIR/Support/Generics.h"

namespace mlir::kinase {

static void transposeExtract(tensor::ExtractOp Op, Value Seed, Sweep &S) {
  SmallVector<Value> Indices = S.primals(Op.getIndices());
  if (Value Old = S.change(Op.getTensor()))
    Seed = sum(S.B, tensor::ExtractOp::create(S.B, Old, Indices), Seed);
  S.setChange(Op.getTensor(),
              tensor::InsertOp::create(S.B, Seed, S.changeOrZero(Op.getTensor()), Indices));
}

static void transposeInsert(tensor::InsertOp Op, Value Seed, Sweep &S) {
  SmallVector<Value> Indices = S.primals(Op.getIndices());
  Value Part = tensor::ExtractOp::create(S.B, Seed, Indices);
  S.addChange(Op.getScalar(), Part);
  S.addChange(Op.getDest(), tensor::InsertOp::create(S.B, zeroLike(S.B, Part), Seed, Indices));
}

static Value readSlice(Emitter &B, OffsetSizeAndStrideOpInterface Where, RankedTensorType Ty,
                       Value Whole) {
  return tensor::ExtractSliceOp::create(B, Ty, Whole, Where.getMixedOffsets(),
                                        Where.getMixedSizes(), Where.getMixedStrides());
}

static Value writeSlice(Emitter &B, OffsetSizeAndStrideOpInterface Where, Value Part, Value Whole) {
  return tensor::InsertSliceOp::create(B, Part, Whole, Where.getMixedOffsets(),
                                       Where.getMixedSizes(), Where.getMixedStrides());
}

static void transposeExtractSlice(tensor::ExtractSliceOp Op, Value Seed, Sweep &S) {
  if (Value Old = S.change(Op.getSource()))
    Seed = sum(S.B, readSlice(S.B, S.copyOf(Op), Op.getType(), Old), Seed);
  S.setChange(Op.getSource(), writeSlice(S.B, S.copyOf(Op), Seed, S.changeOrZero(Op.getSource())));
}

static void transposeInsertSlice(tensor::InsertSliceOp Op, Value Seed, Sweep &S) {
  Value Part = readSlice(S.B, S.copyOf(Op), Op.getSourceType(), Seed);
  S.addChange(Op.getSource(), Part);
  S.addChange(Op.getDest(), writeSlice(S.B, S.copyOf(Op), zeroLike(S.B, Part), Seed));
}

static void transposeCollapse(tensor::CollapseShapeOp Op, Value Seed, Sweep &S) {
  SmallVector<OpFoldResult> Shape = tensor::getMixedSizes(S.B, S.B.getLoc(), S.primal(Op.getSrc()));
  S.addChange(Op.getSrc(),
              buildExpansion(S.B, Seed, Op.getSrcType(), Op.getReassociationIndices(), Shape));
}

static void transposeExpand(tensor::ExpandShapeOp Op, Value Seed, Sweep &S) {
  Value Flat = tensor::CollapseShapeOp::create(S.B, Seed, Op.getReassociationIndices());
  S.addChange(Op.getSrc(), S.B.createOrFold<tensor::CastOp>(Op.getSrcType(), Flat));
}

static void transposeReshape(tensor::ReshapeOp Op, Value Seed, Sweep &S) {
  Emitter &B = S.B;
  SmallVector<Value> Sizes = getValueOrCreateConstantIndexOp(
      B, B.getLoc(), tensor::getMixedSizes(B, B.getLoc(), S.primal(Op.getSource())));
  auto ShapeType = RankedTensorType::get({static_cast<int64_t>(Sizes.size())}, B.getIndexType());
  Value Shape = tensor::FromElementsOp::create(B, ShapeType, Sizes);
  S.addChange(Op.getSource(), tensor::ReshapeOp::create(B, Op.getSource().getType(), Seed, Shape));
}

static void transposeCast(tensor::CastOp Op, Value Seed, Sweep &S) {
  S.addChange(Op.getSource(), tensor::CastOp::create(S.B, Op.getSource().getType(), Seed));
}

static void transposeFromElements(tensor::FromElementsOp Op, Value Seed, Sweep &S) {
  SmallVector<int64_t> Strides = computeStrides(Op.getType().getShape());
  for (auto [Flat, Element] : llvm::enumerate(Op.getElements())) {
    SmallVector<Value> Indices;
    for (int64_t Index : delinearize(Flat, Strides))
      Indices.push_back(indexConstant(S.B, Index));
    S.addChange(Element, tensor::ExtractOp::create(S.B, Seed, Indices));
  }
}

void attachTensorRules(MLIRContext &Context) {
  attachLinear<tensor::ExtractOp, transposeExtract>(Context);
  attachLinear<tensor::InsertOp, transposeInsert>(Context);
  attachLinear<tensor::ExtractSliceOp, transposeExtractSlice>(Context);
  attachLinear<tensor::InsertSliceOp, transposeInsertSlice>(Context);
  attachLinear<tensor::CollapseShapeOp, transposeCollapse>(Context);
  attachLinear<tensor::ExpandShapeOp, transposeExpand>(Context);
  attachLinear<tensor::ReshapeOp, transposeReshape>(Context);
  attachLinear<tensor::CastOp, transposeCast>(Context);
  attachLinear<tensor::FromElementsOp, transposeFromElements>(Context);
}

} // namespace mlir::kinase
