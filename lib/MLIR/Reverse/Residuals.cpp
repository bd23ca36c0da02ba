#include "MLIR/Reverse/Residuals.h"

#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Origins.h"
#include "MLIR/Support/Strands.h"

namespace mlir::kinase {

void Residual::supply(Value Saved) const {
  Operation *Op = Placeholder.getDefiningOp();
  IRRewriter(Op).replaceOp(Op, Saved);
}

static int64_t rankOf(Value V) { return isTensor(V) ? cast<ShapedType>(V.getType()).getRank() : 0; }

/// A nested loop whose tapes have more dimensions than the tensor is cheaper to run again.
static bool readsUpdatedTensor(Operation *Op) {
  if (!isa<tensor::ExtractOp, tensor::ExtractSliceOp, scf::ForOp, scf::IfOp>(Op))
    return false;
  return any_of(valuesUsedBy(Op), [&](Value Read) {
    return isUpdatedInPart(Read) &&
           all_of(Op->getResults(), [&](Value Result) { return rankOf(Result) <= rankOf(Read); });
  });
}

static SmallVector<Value> residualsOf(Operation *Op) {
  Effects Own = effectsOf(Op);
  bool MayDiffer = Own.Reads || Own.Writes;
  if (!MayDiffer && !readsUpdatedTensor(Op))
    return {};
  return filter_to_vector(ValueRange(Op->getResults()), [&](Value V) {
    return (isTensor(V) || TensorType::isValidElementType(V.getType())) &&
           (MayDiffer || !isUpdatedInPart(V));
  });
}

/// Keeps a tensor that matters only for its shape from being computed again, or saved.
static void useOnlyShapes(Block &Reverse, const DenseSet<Value> &Repeated) {
  Reverse.walk([&](linalg::GenericOp Op) {
    Emitter B(Op.getLoc(), Op);
    for (OpOperand &Operand : Op->getOpOperands())
      if (Value V = Operand.get();
          isTensor(V) && Repeated.contains(V) && !V.getDefiningOp<tensor::EmptyOp>() &&
          !Op.payloadUsesValueFromOperand(&Operand) &&
          (Op.isDpsInput(&Operand) || Op.getMatchingIndexingMap(&Operand).isPermutation()))
        Operand.set(B.createOrFold<tensor::CastOp>(V.getType(), emptyLike(B, V)));
  });
  Reverse.walk([&](tensor::DimOp Op) {
    Emitter B(Op.getLoc(), Op);
    if (std::optional<int64_t> Dim = Op.getConstantIndex(); Dim && isTensor(Op.getSource()))
      IRRewriter(Op).replaceOp(Op, sizeOf(B, Op.getSource(), *Dim));
  });
}

static Residual defer(Emitter &B, Value V) {
  return {V, UnrealizedConversionCastOp::create(B, V.getType(), ValueRange()).getResult(0)};
}

/// Makes residuals of the sizes that are asked of a residual.
static SmallVector<Residual> deferSizes(const Residual &Of) {
  SmallVector<Residual> Sizes;
  for (Operation *User : make_early_inc_range(Of.Placeholder.getUsers())) {
    auto Query = dyn_cast<tensor::DimOp>(User);
    if (!Query || !Query.getConstantIndex())
      continue;
    Emitter B(Query.getLoc(), Query);
    B.setInsertionPointAfterValue(Of.Forward);
    Value Size = sizeOf(B, Of.Forward, *Query.getConstantIndex());
    B.setInsertionPointAfterValue(Of.Placeholder);
    IRRewriter(Query).replaceOp(Query, Sizes.emplace_back(defer(B, Size)).Placeholder);
  }
  return Sizes;
}

SmallVector<Residual> separate(Block &Forward, Block &Reverse) {
  Emitter B = Emitter::atBlockBegin(Forward.getParentOp()->getLoc(), &Reverse);
  IRMapping Copies;
  SmallVector<Residual> Found;
  auto Defer = [&](Value V) { Copies.map(V, Found.emplace_back(defer(B, V)).Placeholder); };
  for_each(Forward.getArguments(), Defer);
  for (Operation &Op : Forward.without_terminator()) {
    markAsRepeated(B.clone(Op, Copies));
    for_each(residualsOf(&Op), Defer);
  }
  DenseSet<Value> Repeated;
  for (auto [Original, Copy] : Copies.getValueMap()) {
    if (Value V = Original; V.getParentBlock() == &Forward) {
      V.replaceUsesWithIf(
          Copy, [&](OpOperand &Use) { return Reverse.findAncestorOpInBlock(*Use.getOwner()); });
      Repeated.insert(Copy);
    }
  }

  useOnlyShapes(Reverse, Repeated);
  for (const Residual &Each : SmallVector<Residual>(Found))
    append_range(Found, deferSizes(Each));
  eraseUnneeded(Reverse);
  DenseSet<Value> Left;
  for (auto Cast : Reverse.getOps<UnrealizedConversionCastOp>())
    Left.insert_range(Cast.getResults());
  erase_if(Found, [&](const Residual &Each) { return !Left.contains(Each.Placeholder); });
  return Found;
}

scf::IfOp separate(scf::IfOp Forward, scf::IfOp Reverse) {
  for (unsigned Side : {0, 1}) {
    SmallVector<Residual> Needed =
        separate(Forward->getRegion(Side).front(), Reverse->getRegion(Side).front());
    Operation *Own = Forward->getRegion(Side).front().getTerminator();
    Operation *Other = Forward->getRegion(1 - Side).front().getTerminator();
    Emitter B(Forward.getLoc(), Other);
    for (const Residual &Each : Needed) {
      appendOperands(Own, Each.Forward);
      appendOperands(Other, blankOf(B, Each.Forward.getType()));
      Forward = cast<scf::IfOp>(appendResults(Forward, Each.Forward.getType()));
      Each.supply(Forward.getResults().back());
    }
  }
  return Forward;
}

} // namespace mlir::kinase
