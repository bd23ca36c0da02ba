// The gradient of a convolution by its image, as a convolution.
//
// The rule gives a sum into overlapping windows, which loads and stores the result for each tap:
//
//   dX[s j + d k] += dY[j] * W[k]      is also      dX[p] += Z[p + d k] * W[K - 1 - k]
//
// where Z has the elements of dY at steps of s, and zeros between and around them. That form keeps
// the result in registers, but also multiplies the zeros. It is taken where it is cheaper, and at
// run time only if W is finite.

#include "MLIR/Lower/Schedule.h"
#include "MLIR/Passes.h"
#include "MLIR/Support/Generics.h"

namespace mlir::kinase {
namespace {

/// An index of the result that is `Stride * j + Dilation * k`.
struct Window {
  unsigned ResultDim, SourceDim, WeightDim;
  int64_t Stride, Dilation, Taps;
};

/// A sum of products of a source and weights into windows of the result.
struct Scatter {
  Indexed Source, Weights, Result;
  SmallVector<Window> Windows;
};

} // namespace

static ArrayRef<int64_t> shapeOf(Value Tensor) {
  return cast<ShapedType>(Tensor.getType()).getShape();
}

static std::optional<Window> windowOf(const Scatter &Of, unsigned ResultDim) {
  AffineMap Index = Of.Result.Map.getSubMap(ResultDim),
            Others = Of.Result.Map.dropResult(ResultDim);
  Window Found{ResultDim, 0, 0, 0, 0, 0};
  for (unsigned Loop : llvm::seq(Index.getNumDims())) {
    int64_t Step = stepsOf(Index, Loop).front();
    if (Step == 0)
      continue;
    AffineExpr Counter = getAffineDimExpr(Loop, Index.getContext());
    std::optional<unsigned> InSource = Of.Source.Map.getResultPosition(Counter),
                            InWeights = Of.Weights.Map.getResultPosition(Counter);
    if (Step < 0 || Others.isFunctionOfDim(Loop) || InSource.has_value() == InWeights.has_value() ||
        std::exchange(InSource ? Found.Stride : Found.Dilation, Step) != 0)
      return std::nullopt;
    (InSource ? Found.SourceDim : Found.WeightDim) = InSource ? *InSource : *InWeights;
  }
  if (Found.Stride == 0 || Found.Dilation == 0 ||
      Index.compose(SmallVector<int64_t>(Index.getNumDims())).front() != 0)
    return std::nullopt;
  Found.Taps = shapeOf(Of.Weights.V)[Found.WeightDim];
  return Found.Taps > 0 ? std::optional(Found) : std::nullopt;
}

static std::optional<Scatter> scatterOf(linalg::GenericOp Op) {
  SmallVector<Indexed> Inputs = inputsOf(Op);
  auto IsFactor = [&](OpOperand *In) {
    return isTensor(In->get()) && Op.payloadUsesValueFromOperand(In) &&
           indexed(Op, *In).Map.isProjectedPermutation();
  };
  if (Inputs.size() != 2 || Op.getNumResults() != 1 || hasPlainResults(Op) || !isContraction(Op) ||
      !all_of(Op.getDpsInputOperands(), IsFactor) ||
      !allows(yielded(Op, 0).getDefiningOp(), arith::FastMathFlags::nsz))
    return std::nullopt;
  Scatter Found{Inputs[0], Inputs[1], indexed(Op, *Op.getDpsInitOperand(0)), {}};
  if (!isLinear(Found.Result.Map))
    return std::nullopt;
  for (auto [Dim, Index] : llvm::enumerate(Found.Result.Map.getResults())) {
    if (std::optional<Window> Each = windowOf(Found, Dim))
      Found.Windows.push_back(*Each);
    else if (!isa<AffineDimExpr>(Index) || llvm::count(Found.Result.Map.getResults(), Index) > 1)
      return std::nullopt;
  }
  return Found;
}

static bool isCheaperToGather(linalg::GenericOp Op, const Scatter &Of) {
  // In multiplications: to load and store an element of the result, which takes longer if windows
  // overlap within a vector, and to copy one of the source.
  constexpr double Apart = 3, Overlapping = 6, Copy = 10;
  constexpr int64_t FewestLanes = 4;
  ArrayRef<int64_t> Shape = shapeOf(Of.Result.V);
  while (!Shape.empty() && estimate(Shape.back()) < FewestLanes)
    Shape = Shape.drop_back();
  double Work = 1, Terms = 1, Uses = 1, Traffic = Apart;
  for (const Window &Each : Of.Windows) {
    int64_t Places = shapeOf(Of.Result.V)[Each.ResultDim],
            Steps = shapeOf(Of.Source.V)[Each.SourceDim];
    Work *= Places > 0 && Steps > 0 ? 1.0 * Places / Steps : Each.Stride;
    if (Each.ResultDim + 1 == Shape.size())
      Traffic = Overlapping;
  }
  for (auto [Loop, Size] : llvm::enumerate(Op.getStaticLoopRanges())) {
    Terms *= Of.Result.Map.isFunctionOfDim(Loop) ? 1 : estimate(Size);
    Uses *= Of.Source.Map.isFunctionOfDim(Loop) ? 1 : estimate(Size);
  }
  return !Of.Windows.empty() && Work * (1 + Copy / Uses) < 1 + Traffic / Terms;
}

static Value spread(Emitter &B, const Scatter &Of) {
  SmallVector<OpFoldResult> Sizes = tensor::getMixedSizes(B, B.getLoc(), Of.Source.V), Room = Sizes;
  SmallVector<OpFoldResult> Offsets(Sizes.size(), B.getIndexAttr(0)),
      Strides(Sizes.size(), B.getIndexAttr(1));
  for (const Window &Each : Of.Windows) {
    int64_t Margin = Each.Dilation * (Each.Taps - 1);
    Room[Each.SourceDim] = getAsOpFoldResult(B.createOrFold<arith::AddIOp>(
        B.createOrFold<tensor::DimOp>(Of.Result.V, Each.ResultDim), indexConstant(B, Margin)));
    Offsets[Each.SourceDim] = B.getIndexAttr(Margin);
    Strides[Each.SourceDim] = B.getIndexAttr(Each.Stride);
  }
  Type Element = getElementTypeOrSelf(Of.Source.V);
  Value Empty = tensor::EmptyOp::create(B, Room, Element);
  return tensor::InsertSliceOp::create(B, Of.Source.V, filled(B, Empty, constant(B, Element, 0)),
                                       Offsets, Sizes, Strides);
}

static AffineMap withIndex(AffineMap Map, unsigned Dim, AffineExpr Index) {
  return Map.dropResult(Dim).insertResult(Index, Dim);
}

static Value gather(Emitter &B, linalg::GenericOp Op, const Scatter &Of) {
  Indexed Source{spread(B, Of), Of.Source.Map}, Result = Of.Result;
  AffineMap Forwards = B.getMultiDimIdentityMap(Of.Weights.Map.getNumResults()),
            Backwards = Forwards;
  for (const Window &Each : Of.Windows) {
    AffineExpr Place = Of.Source.Map.getResult(Each.SourceDim),
               Tap = Of.Weights.Map.getResult(Each.WeightDim);
    Source.Map = withIndex(Source.Map, Each.SourceDim, Place + Tap * Each.Dilation);
    Result.Map = withIndex(Result.Map, Each.ResultDim, Place);
    Backwards =
        withIndex(Backwards, Each.WeightDim, Each.Taps - 1 - Forwards.getResult(Each.WeightDim));
  }
  Value Flipped = buildCopy(B, {Of.Weights.V, Backwards}, {emptyLike(B, Of.Weights.V), Forwards});
  return buildGeneric(B, {Source, {Flipped, Of.Weights.Map}}, Result,
                      [&](ValueRange X) { return inlineBody(B, Op, X); })
      .getResult(0);
}

LogicalResult gatherWindows(ModuleOp Module) {
  Module.walk([](linalg::GenericOp Op) {
    std::optional<Scatter> Found = scatterOf(Op);
    if (!Found || !isCheaperToGather(Op, *Found))
      return;
    Emitter B(Op.getLoc(), Op);
    auto Keep = [&](OpBuilder &, Location) { scf::YieldOp::create(B, B.clone(*Op)->getResults()); };
    auto Gather = [&](OpBuilder &, Location) { scf::YieldOp::create(B, gather(B, Op, *Found)); };
    Value IsRisky = mayNotBeFinite(B, Found->Weights.V);
    IRRewriter(Op).replaceOp(Op, scf::IfOp::create(B, IsRisky, Keep, Gather));
  });
  return success();
}

} // namespace mlir::kinase
