// A vector is a small tensor, so the operations of `vector` need no rules of their own. Each is
// rewritten alone, between casts, and the casts that meet then cancel.

#include "MLIR/Dialect/Dialect.h"
#include "MLIR/Normalize/Forms.h"
#include "MLIR/Normalize/Transfers.h"
#include "MLIR/Support/DeadCode.h"
#include "MLIR/Support/Generics.h"
#include "MLIR/Support/Strands.h"

#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::kinase {

static bool isVector(Type Ty) { return isa<VectorType>(Ty) && !cast<VectorType>(Ty).isScalable(); }

static Type tensorFor(Type Ty) {
  return isVector(Ty)
             ? RankedTensorType::get(cast<VectorType>(Ty).getShape(), getElementTypeOrSelf(Ty))
             : Ty;
}

/// In row-major order.
static SmallVector<Value> elementsOf(Emitter &B, Value Tensor) {
  auto Ty = cast<ShapedType>(Tensor.getType());
  SmallVector<int64_t> Strides = computeStrides(Ty.getShape());
  return map_to_vector(llvm::seq(Ty.getNumElements()), [&](int64_t Flat) -> Value {
    auto Indices =
        map_to_vector(delinearize(Flat, Strides), [&](int64_t I) { return indexConstant(B, I); });
    return tensor::ExtractOp::create(B, Tensor, Indices);
  });
}

Value convertTo(Emitter &B, Type Ty, Value V) {
  if (V.getType() == Ty)
    return V;
  if (isVector(Ty))
    return vector::FromElementsOp::create(B, Ty, elementsOf(B, V));
  return tensor::FromElementsOp::create(B, Ty, vector::ToElementsOp::create(B, V).getResults());
}

namespace {

class VectorRewriter {
public:
  explicit VectorRewriter(MLIRContext *Context) : B(UnknownLoc::get(Context), Context) {}

  /// These make a value a tensor where it is defined, and where it is used.
  void retype(Value V);
  void retype(OpOperand &Use);
  void rewrite(Operation *Op);
  void resolveCasts(Block &Body);

private:
  using Results = SmallVector<Value>;

  Value castTo(Type Ty, Value V);
  Value in(Value V) { return V ? castTo(tensorFor(V.getType()), V) : V; }
  Value empty(Type Ty) { return blankOf(B, tensorFor(Ty)); }
  Indexed whole(Value V) { return {in(V), B.getMultiDimIdentityMap(rankOf(V))}; }
  static int64_t rankOf(Value V) {
    return isVector(V.getType()) ? cast<VectorType>(V.getType()).getRank() : 0;
  }

  /// These give nothing for an operation that they do not know.
  Results lowerElementwise(Operation *Op);
  Results lowerMove(Operation *Op);
  Results lowerShuffle(Operation *Op);
  Results lowerMaskable(Operation *Op, Value Mask);

  Value broadcast(Value Source, VectorType Ty);
  Value slice(Value Whole, Value Part, Type PartType, SmallVector<OpFoldResult> Offsets);
  Value reduce(SmallVector<Indexed> Factors, Indexed Start, vector::CombiningKind Kind, Value Mask);

  Emitter B;
  DenseSet<Operation *> Casts;
};

} // namespace

Value VectorRewriter::castTo(Type Ty, Value V) {
  if (V.getType() == Ty)
    return V;
  return (*Casts.insert(UnrealizedConversionCastOp::create(B, Ty, V)).first)->getResult(0);
}

void VectorRewriter::retype(Value V) {
  Type Old = V.getType();
  if (!isVector(Old))
    return;
  B.setInsertionPointAfterValue(V);
  B.setLoc(V.getLoc());
  V.setType(tensorFor(Old));
  Value Back = castTo(Old, V);
  V.replaceAllUsesExcept(Back, Back.getDefiningOp());
}

void VectorRewriter::retype(OpOperand &Use) {
  B.setInsertionPoint(Use.getOwner());
  B.setLoc(Use.getOwner()->getLoc());
  Use.set(in(Use.get()));
}

VectorRewriter::Results VectorRewriter::lowerElementwise(Operation *Op) {
  if (auto Fma = dyn_cast<vector::FMAOp>(Op))
    return {math::FmaOp::create(B, in(Fma.getLhs()), in(Fma.getRhs()), in(Fma.getAcc()))};
  if (DenseElementsAttr Elements; matchPattern(Op, m_Constant(&Elements)))
    return {arith::ConstantOp::create(
        B, Elements.reshape(cast<ShapedType>(tensorFor(Elements.getType()))))};
  if (!OpTrait::hasElementwiseMappableTraits(Op) && !isa<StopGradientOp>(Op))
    return {};
  auto Operands = map_to_vector(Op->getOperands(), [&](Value V) { return in(V); });
  return mlir::clone(B, Op, map_to_vector(Op->getResultTypes(), tensorFor), Operands)->getResults();
}

Value VectorRewriter::broadcast(Value Source, VectorType Ty) {
  if (!isVector(Source.getType()))
    return filled(B, empty(Ty), Source);
  SmallVector<AffineExpr> Indices;
  for (auto [Dim, Size] : llvm::enumerate(cast<VectorType>(Source.getType()).getShape()))
    Indices.push_back(Size == 1 ? B.getAffineConstantExpr(0)
                                : B.getAffineDimExpr(Ty.getRank() - rankOf(Source) + Dim));
  return buildCopy(B, {in(Source), AffineMap::get(Ty.getRank(), 0, Indices, B.getContext())},
                   {empty(Ty), B.getMultiDimIdentityMap(Ty.getRank())});
}

/// Writes a part of the vector, or reads it if `Part` is null. It spans the last dimensions.
Value VectorRewriter::slice(Value Whole, Value Part, Type PartType,
                            SmallVector<OpFoldResult> Offsets) {
  Offsets.resize(rankOf(Whole), B.getIndexAttr(0));
  if (!isVector(PartType)) {
    SmallVector<Value> At = getValueOrCreateConstantIndexOp(B, B.getLoc(), Offsets);
    return Part ? Value(tensor::InsertOp::create(B, Part, in(Whole), At))
                : tensor::ExtractOp::create(B, in(Whole), At);
  }
  auto Ty = cast<RankedTensorType>(tensorFor(PartType));
  SmallVector<OpFoldResult> Ones(Offsets.size(), B.getIndexAttr(1)), Sizes = Ones;
  llvm::copy(getAsIndexOpFoldResult(B.getContext(), Ty.getShape()), Sizes.end() - Ty.getRank());
  return Part ? Value(tensor::InsertSliceOp::create(B, in(Part), in(Whole), Offsets, Sizes, Ones))
              : tensor::ExtractSliceOp::create(B, Ty, in(Whole), Offsets, Sizes, Ones);
}

VectorRewriter::Results VectorRewriter::lowerMove(Operation *Op) {
  auto Offsets = [&](ArrayAttr Given) {
    return getAsIndexOpFoldResult(B.getContext(), extractFromIntegerArrayAttr<int64_t>(Given));
  };
  Value Moved = llvm::TypeSwitch<Operation *, Value>(Op)
                    .Case([&](vector::BroadcastOp Of) {
                      return broadcast(Of.getSource(), Of.getResultVectorType());
                    })
                    .Case([&](vector::TransposeOp Of) {
                      AffineMap Order =
                          AffineMap::getPermutationMap(Of.getPermutation(), B.getContext());
                      return buildCopy(B, whole(Of.getVector()), {empty(Of.getType()), Order});
                    })
                    .Case([&](vector::ExtractOp Of) {
                      return slice(Of.getSource(), {}, Of.getType(), Of.getMixedPosition());
                    })
                    .Case([&](vector::ExtractStridedSliceOp Of) {
                      return slice(Of.getSource(), {}, Of.getType(), Offsets(Of.getOffsets()));
                    })
                    .Case([&](vector::InsertOp Of) {
                      return slice(Of.getDest(), Of.getValueToStore(), Of.getValueToStoreType(),
                                   Of.getMixedPosition());
                    })
                    .Case([&](vector::InsertStridedSliceOp Of) {
                      return slice(Of.getDest(), Of.getValueToStore(), Of.getSourceVectorType(),
                                   Offsets(Of.getOffsets()));
                    })
                    .Default(Value());
  return Moved ? Results{Moved} : Results();
}

/// The operations whose results are the elements of their operands in a fixed order.
VectorRewriter::Results VectorRewriter::lowerShuffle(Operation *Op) {
  if (!isa<vector::DeinterleaveOp, vector::FromElementsOp, vector::InterleaveOp,
           vector::ShapeCastOp, vector::ShuffleOp, vector::ToElementsOp>(Op))
    return {};
  SmallVector<Value> Given;
  for (Value Operand : Op->getOperands())
    append_range(Given,
                 isVector(Operand.getType()) ? elementsOf(B, in(Operand)) : Results{Operand});
  if (isa<vector::ToElementsOp>(Op))
    return Given;

  auto Ty = cast<ShapedType>(tensorFor(Op->getResult(0).getType()));
  int64_t Size = Ty.getNumElements();
  auto SourceOf = [&](int64_t Result, int64_t I) {
    if (auto Shuffle = dyn_cast<vector::ShuffleOp>(Op)) {
      int64_t Row = Size / Shuffle.getMask().size();
      return std::max<int64_t>(Shuffle.getMask()[I / Row], 0) * Row + I % Row; // -1 is any row.
    }
    return isa<vector::InterleaveOp>(Op) ? I % 2 * (Size / 2) + I / 2
                                         : I * Op->getNumResults() + Result;
  };
  return map_to_vector(llvm::seq(Op->getNumResults()), [&](int64_t Result) -> Value {
    auto Element = [&](int64_t I) { return Given[SourceOf(Result, I)]; };
    return tensor::FromElementsOp::create(B, Ty, map_to_vector(llvm::seq(Size), Element));
  });
}

/// Combines with `Start`, which may be a scalar, the products of the factors where the mask is set.
Value VectorRewriter::reduce(SmallVector<Indexed> Factors, Indexed Start,
                             vector::CombiningKind Kind, Value Mask) {
  bool IsScalar = !isTensor(Start.V);
  if (IsScalar)
    Start.V =
        tensor::FromElementsOp::create(B, RankedTensorType::get({}, Start.V.getType()), Start.V);
  size_t Count = Factors.size();
  if (Mask)
    Factors.push_back(whole(Mask));
  auto Body = [&](ValueRange X) -> Results {
    auto Widen = [&](Value V) {
      return convertScalarToDtype(B, B.getLoc(), V, X.back().getType(), false);
    };
    Value Term = Count == 1 ? X[0] : arith::MulFOp::create(B, Widen(X[0]), Widen(X[1]));
    Value Total = vector::makeArithReduction(B, B.getLoc(), Kind, X.back(), Term);
    return {Mask ? arith::SelectOp::create(B, X[Count], Total, X.back()) : Total};
  };
  Value Result = buildGeneric(B, Factors, Start, Body).getResult(0);
  return IsScalar ? tensor::ExtractOp::create(B, Result, ValueRange()) : Result;
}

static double neutralOf(vector::CombiningKind Kind) {
  switch (Kind) {
  case vector::CombiningKind::ADD:
    return -0.0;
  case vector::CombiningKind::MUL:
    return 1;
  case vector::CombiningKind::MAXIMUMF:
    return -HUGE_VAL;
  case vector::CombiningKind::MINIMUMF:
    return HUGE_VAL;
  default:
    return NAN;
  }
}

VectorRewriter::Results VectorRewriter::lowerMaskable(Operation *Op, Value Mask) {
  if (Op->getNumResults() != 1 || !isa<FloatType>(getElementTypeOrSelf(Op->getResult(0))))
    return {};
  Type Ty = Op->getResult(0).getType();
  auto Neutral = [&](vector::CombiningKind Kind) {
    return constant(B, getElementTypeOrSelf(Ty), neutralOf(Kind));
  };
  Value Result =
      llvm::TypeSwitch<Operation *, Value>(Op)
          .Case([&](vector::ReductionOp Of) {
            Indexed Terms = whole(Of.getVector());
            Value Start = Of.getAcc() ? Of.getAcc() : Neutral(Of.getKind());
            return reduce({Terms}, {Start, Terms.Map.getSubMap({})}, Of.getKind(), Mask);
          })
          .Case([&](vector::MultiDimReductionOp Of) {
            Indexed Terms = whole(Of.getSource());
            auto Kept = [&](AffineDimExpr Dim) { return !Of.isReducedDim(Dim.getPosition()); };
            AffineMap Map =
                AffineMap::getFilteredIdentityMap(B.getContext(), Terms.Map.getNumDims(), Kept);
            return reduce({Terms}, {in(Of.getAcc()), Map}, Of.getKind(), Mask);
          })
          .Case([&](vector::ContractionOp Of) {
            SmallVector<AffineMap> Maps = Of.getIndexingMapsArray();
            return reduce({{in(Of.getLhs()), Maps[0]}, {in(Of.getRhs()), Maps[1]}},
                          {in(Of.getAcc()), Maps[2]}, Of.getKind(), Mask);
          })
          .Case([&](vector::OuterProductOp Of) {
            AffineMap All = B.getMultiDimIdentityMap(rankOf(Of));
            Value Start =
                Of.getAcc() ? in(Of.getAcc()) : filled(B, empty(Ty), Neutral(Of.getKind()));
            return reduce(
                {{in(Of.getLhs()), All.getSubMap({0})}, {in(Of.getRhs()), All.dropResult(0)}},
                {Start, All}, Of.getKind(), Mask);
          })
          .Case([&](vector::TransferReadOp Of) {
            return lowerRead(B, Of, empty(Ty), in(Of.getMask()));
          })
          .Case([&](vector::TransferWriteOp Of) {
            return lowerWrite(B, Of, in(Of.getVector()), in(Of.getMask()));
          })
          .Case([&](vector::GatherOp Of) {
            return lowerGather(B, Of, in(Of.getIndices()), in(Of.getPassThru()), in(Of.getMask()));
          })
          .Case([&](vector::ScatterOp Of) {
            return lowerScatter(B, Of, in(Of.getIndices()), in(Of.getValueToStore()),
                                in(Of.getMask()));
          })
          .Default(Value());
  return Result ? Results{Result} : Results();
}

void VectorRewriter::rewrite(Operation *Op) {
  B.setInsertionPoint(Op);
  B.setLoc(Op->getLoc());
  Results New;
  if (auto Masked = dyn_cast<vector::MaskOp>(Op)) {
    // Transfers and gathers have their masks as operands by now.
    if (Operation *Inner = Masked.getMaskableOp())
      New = lowerMaskable(Inner, Masked.getMask());
  } else {
    New = lowerMaskable(Op, {});
    for (auto Lower : {&VectorRewriter::lowerMove, &VectorRewriter::lowerShuffle,
                       &VectorRewriter::lowerElementwise})
      if (New.empty())
        New = (this->*Lower)(Op);
  }
  if (New.empty())
    return;
  for (auto [Result, Ty] : zip_equal(New, Op->getResultTypes()))
    Result = castTo(Ty, Result);
  IRRewriter(Op).replaceOp(Op, New);
}

void VectorRewriter::resolveCasts(Block &Body) {
  Body.walk([&](UnrealizedConversionCastOp Cast) {
    if (!Casts.contains(Cast))
      return;
    Value Source = Cast.getOperand(0);
    Type Ty = Cast.getType(0);
    if (Source.getType() != Ty && Casts.contains(Source.getDefiningOp()))
      Source = Source.getDefiningOp()->getOperand(0);
    if (Source.getType() == Ty)
      Cast.getResult(0).replaceAllUsesWith(Source);
  });
  eraseDeadCode(Body);
  Body.walk([&](UnrealizedConversionCastOp Cast) {
    Emitter Here(Cast.getLoc(), Cast);
    if (Casts.contains(Cast))
      IRRewriter(Cast).replaceOp(Cast, convertTo(Here, Cast.getType(0), Cast.getOperand(0)));
  });
}

static bool hasFixedVectors(Operation *Op) {
  auto Vectors = filter_to_vector(join(Op->getOperands(), Op->getResults()),
                                  [](Value V) { return isa<VectorType>(V.getType()); });
  return !Vectors.empty() && all_of(ValueRange(Vectors).getTypes(), isVector);
}

void removeVectors(func::FuncOp Function) {
  RewritePatternSet Patterns(Function.getContext());
  vector::populateVectorScanLoweringPatterns(Patterns);
  walkAndApplyPatterns(Function, std::move(Patterns));
  SmallVector<Operation *> Work;
  Function.walk([&](Operation *Op) {
    if (hasFixedVectors(Op) && !isa<vector::MaskOp>(Op->getParentOp()))
      Work.push_back(Op);
  });
  if (Work.empty() && none_of(Function.getArgumentTypes(), isVector))
    return;

  VectorRewriter Rewriter(Function.getContext());
  for (Operation *Op : Work) {
    for (const Strand &Each : strandsOf(Op)) {
      for (OpOperand *Source : Each.Sources)
        Rewriter.retype(*Source);
      for (Value V : Each.Values)
        Rewriter.retype(V);
    }
    Rewriter.rewrite(Op);
  }
  Block &Body = Function.front();
  for (Value Argument : Body.getArguments())
    Rewriter.retype(Argument);
  for (OpOperand &Returned : Body.getTerminator()->getOpOperands())
    Rewriter.retype(Returned);
  Function.setType(FunctionType::get(Function.getContext(), Body.getArgumentTypes(),
                                     Body.getTerminator()->getOperandTypes()));
  Rewriter.resolveCasts(Body);
}

} // namespace mlir::kinase
