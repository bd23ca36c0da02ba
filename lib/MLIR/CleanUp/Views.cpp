// Folding transposes, broadcasts and conjugates into their neighbours.
//
// Such an operation is a *view*: it shows the elements of another tensor in other places. A generic
// that reads a view can read the tensor through a composed map, and one whose result is only
// transposed can write it in the final order. Pairs cancel as a special case: a view of a view
// becomes a plain copy, which is then erased.

#include "MLIR/CleanUp/Rewriting.h"

#include "mlir/Dialect/Tensor/Transforms/Transforms.h"

namespace mlir::kinase {

namespace {

struct View {
  Value Source;
  AffineMap Map; ///< From the view's indices to the source's.
  bool Conjugates;

  bool isTranspose() const { return !Conjugates && Map.isPermutation(); }
};

} // namespace

static std::optional<View> viewOf(Value V) {
  auto Op = V.getDefiningOp<linalg::GenericOp>();
  if (!Op || Op.getNumDpsInputs() != 1 || Op.getNumResults() != 1 || !isPointwise(Op))
    return std::nullopt;
  Indexed Input = inputsOf(Op).front();
  auto Conjugate = yielded(Op, 0).getDefiningOp<complex::ConjOp>();
  if (!isTensor(Input.V) || !isPlain(Input.Map) ||
      (Conjugate ? Conjugate.getComplex() : yielded(Op, 0)) != Op.getBlock()->getArgument(0))
    return std::nullopt;
  return View{Input.V, Input.Map.compose(inversePermutation(Op.getIndexingMapsArray().back())),
              Conjugate != nullptr};
}

static bool isTranspose(Value V) {
  std::optional<View> Found = viewOf(V);
  return Found && Found->isTranspose();
}

template <bool Conjugates>
static LogicalResult foldIntoReader(linalg::GenericOp Op, PatternRewriter &Rewriter) {
  for (OpOperand *Input : Op.getDpsInputOperands()) {
    std::optional<View> Read = viewOf(Input->get());
    if (!Read || Read->Conjugates != Conjugates)
      continue;
    SmallVector<AffineMap> Maps = Op.getIndexingMapsArray();
    AffineMap &Map = Maps[Input->getOperandNumber()];
    Map = Read->Map.compose(Map);
    if (!inversePermutation(concatAffineMaps(Maps, Op.getContext())))
      continue; // Only this broadcast tells how long one of the loops is.

    Rewriter.modifyOpInPlace(Op, [&] {
      Input->set(Read->Source);
      Op.setIndexingMapsAttr(Rewriter.getAffineMapArrayAttr(Maps));
    });
    if (Conjugates) {
      Value Element = Op.getMatchingBlockArgument(Input);
      Rewriter.setInsertionPointToStart(Op.getBlock());
      auto Conjugate = complex::ConjOp::create(Rewriter, Op.getLoc(), Element);
      Rewriter.replaceAllUsesExcept(Element, Conjugate, Conjugate);
    }
    return success();
  }
  return failure();
}

static LogicalResult foldIntoWriter(linalg::GenericOp Op, PatternRewriter &Rewriter) {
  if (Op.getNumResults() != 1 || !isTranspose(Op.getResult(0)))
    return failure();
  View Transpose = *viewOf(Op.getResult(0));
  Emitter B(Op.getLoc(), Op);
  if (auto Fill = Transpose.Source.getDefiningOp<linalg::FillOp>()) {
    Rewriter.replaceOp(Op, filled(B, Op.getOutputs()[0], Fill.value()));
    return success();
  }
  auto Writer = Transpose.Source.getDefiningOp<linalg::GenericOp>();
  if (!Writer || Writer.getNumResults() != 1 || !Writer->hasOneUse() || !isPure(Writer) ||
      Writer->getBlock() != Op->getBlock() || !hasPlainResults(Writer))
    return failure();

  // The writer's initial value is transposed in its stead, and is mostly a fill or is not read.
  OpOperand *Init = Writer.getDpsInitOperand(0);
  Value NewInit = Op.getOutputs()[0];
  if (!isPointwise(Writer) || Writer.payloadUsesValueFromOperand(Init)) {
    Operation *Earlier = B.clone(*Op);
    Earlier->setOperand(0, Init->get());
    NewInit = Earlier->getResult(0);
  }
  SmallVector<AffineMap> Maps = Writer.getIndexingMapsArray();
  Maps.back() = inversePermutation(Transpose.Map).compose(Maps.back());
  auto Moved = cast<linalg::GenericOp>(B.clone(*Writer));
  Moved.setIndexingMapsAttr(B.getAffineMapArrayAttr(Maps));
  Moved.getDpsInitOperand(0)->set(NewInit);
  Moved.getResult(0).setType(NewInit.getType());
  Rewriter.replaceOp(Op, Moved);
  Rewriter.eraseOp(Writer);
  return success();
}

/// Whether a reshape is all that keeps a transpose from a generic, as where a front end writes a
/// contraction as transposes and reshapes around a matmul. The generic then takes the full rank.
static bool hidesTranspose(OpOperand *Use) {
  if (auto Collapse = Use->get().getDefiningOp<tensor::CollapseShapeOp>())
    return isa<linalg::GenericOp>(Use->getOwner()) && isTranspose(Collapse.getSrc());
  return isa<tensor::ExpandShapeOp>(Use->getOwner()) && Use->get().hasOneUse() &&
         any_of(Use->getOwner()->getUsers(), [](Operation *User) {
           return User->getNumResults() == 1 && isTranspose(User->getResult(0));
         });
}

void addViewPatterns(RewritePatternSet &Patterns) {
  Patterns.add(foldIntoReader<false>).add(foldIntoWriter);
}

static void addReshapePatterns(RewritePatternSet &Patterns) {
  linalg::populateFoldReshapeOpsByExpansionPatterns(Patterns, hidesTranspose);
  tensor::CollapseShapeOp::getCanonicalizationPatterns(Patterns, Patterns.getContext());
  tensor::ExpandShapeOp::getCanonicalizationPatterns(Patterns, Patterns.getContext());
  linalg::FillOp::getCanonicalizationPatterns(Patterns, Patterns.getContext());
  tensor::populateFoldTensorEmptyPatterns(Patterns);
}

LogicalResult foldTransposes(ModuleOp Module) {
  // Writers go first: a program that transposes after each step keeps the layouts it chose.
  return failure(failed(rewrite(Module, addReshapePatterns)) ||
                 failed(rewrite(Module, [](RewritePatternSet &Set) { Set.add(foldIntoWriter); })) ||
                 failed(rewrite(Module, addViewPatterns)));
}

LogicalResult foldConjugates(ModuleOp Module) {
  return rewrite(Module, [](RewritePatternSet &Set) { Set.add(foldIntoReader<true>); });
}

} // namespace mlir::kinase
