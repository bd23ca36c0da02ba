// The derivative of an elementwise generic or of a sum is a generic over the same loops. Two
// rewrites deal with the rest:
//
// - A maximum or a minimum becomes a search for its position, the argmin, which is an integer and
//   has no derivative, and then a sum of the one term at that position.
// - Anything else, such as a product or a gather, becomes `scf.for` loops.

#include "MLIR/Normalize/NormalForm.h"

#include "MLIR/Differentiate/Activity.h"
#include "MLIR/Differentiate/Partials.h"
#include "MLIR/Normalize/Forms.h"
#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Generics.h"
#include "MLIR/Support/Ties.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::kinase {

/// Each call becomes an `scf.execute_region`, as the callee may have several blocks.
static void inlineCalls(Operation *Root, bool IsOutermost) {
  Root->walk([&](func::CallOp Call) {
    func::FuncOp Callee = definedCallee(Call);
    if (!Callee || (!IsOutermost && reachableFrom(Callee).contains(Callee)))
      return;
    IRRewriter B(Call);
    auto Inlined = scf::ExecuteRegionOp::create(B, Call.getLoc(), Call.getResultTypes());
    IRMapping Copies;
    Copies.map(Callee.getArguments(), Call.getOperands());
    Callee.getBody().cloneInto(&Inlined.getRegion(), Copies);
    Inlined.getRegion().walk([&](Operation *New) {
      if (!IsOutermost)
        New->setLoc(CallSiteLoc::get(New->getLoc(), Call.getLoc()));
      if (B.setInsertionPoint(New); isa<func::ReturnOp>(New))
        B.replaceOpWithNewOp<scf::YieldOp>(New, New->getOperands());
    });
    B.replaceOp(Call, Inlined);
    inlineCalls(Inlined, false);
  });
}

/// MLIR 22 defines `clampf` with its bounds the other way round from their names. Whatever it
/// means by them, the derivative must mean the same.
static void expandClamps(Operation *Root) {
  RewritePatternSet Patterns(Root->getContext());
  math::populateExpansionPatterns(Patterns, {"clampf"});
  walkAndApplyPatterns(Root, std::move(Patterns));
}

static SmallVector<Value> loopSizes(Emitter &B, linalg::LinalgOp Op) {
  return map_to_vector(Op.createLoopRanges(B, B.getLoc()), [&](const Range &Loop) {
    return getValueOrCreateConstantIndexOp(B, B.getLoc(), Loop.size);
  });
}

/// The use of the accumulator in `yield max(accumulator, term)` or its kin, or null.
static OpOperand *extremumUse(linalg::LinalgOp Op) {
  Value Accumulator = Op.getRegionOutputArgs().front();
  if (Op->getNumResults() != 1 || isPointwise(Op) || !Accumulator.hasOneUse() ||
      !Op.getIndexingMapMatchingResult(Op->getResult(0)).isProjectedPermutation())
    return nullptr;
  Operation *User = *Accumulator.user_begin();
  bool Fits = isa<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp, arith::MinNumFOp>(User) &&
              User->hasOneUse() && User->getResult(0) == yielded(Op, 0);
  return Fits ? &*Accumulator.use_begin() : nullptr;
}

static void rewriteExtremum(linalg::LinalgOp Op, unsigned Term) {
  Emitter B(Op.getLoc(), Op);
  Indexed Init = indexed(Op, *Op.getDpsInitOperand(0));
  SmallVector<Value> Sizes = loopSizes(B, Op);
  auto Reductions = filter_to_vector(llvm::seq<int64_t>(Sizes.size()),
                                     [&](int64_t Loop) { return !Init.Map.isFunctionOfDim(Loop); });
  auto Position = [&]() -> Value {
    return arith::IndexCastOp::create(B, B.getI64Type(), buildFlatIndex(B, Reductions, Sizes));
  };
  auto KeepIfEqual = [&](Value Left, Value Right, Value Kept) -> Value {
    return arith::SelectOp::create(B,
                                   arith::CmpIOp::create(B, arith::CmpIPredicate::eq, Left, Right),
                                   Kept, constant(B, Kept.getType(), -0.0));
  };

  Value None = constant(B, B.getI64Type(), -1);
  Indexed Argmin{filled(B, emptyLike(B, Init.V, B.getI64Type()), None), Init.Map};
  SmallVector<Indexed> Inputs = inputsOf(Op);
  Argmin.V = buildGeneric(B, Inputs, {Init, Argmin}, [&](ValueRange X) -> SmallVector<Value> {
               Value Best = inlineBody(B, Op, X.drop_back())[0];
               Value Wins = whereChosen(B, pointOf(Best), Term);
               return {Best, arith::SelectOp::create(B, Wins, Position(), X.back())};
             }).getResult(1);

  Value Start =
      buildMap(B, {Init.V, Argmin.V}, [&](ValueRange X) { return KeepIfEqual(X[1], None, X[0]); });
  Inputs.push_back(Argmin);
  linalg::GenericOp Sum =
      buildGeneric(B, Inputs, {{Start, Init.Map}}, [&](ValueRange X) -> SmallVector<Value> {
        SmallVector<Value> Arguments(X.drop_back(2));
        Arguments.push_back(X.back());
        Value Candidate = inlineBody(B, Op, Arguments)[0].getDefiningOp()->getOperand(Term);
        return {arith::AddFOp::create(B, X.back(),
                                      KeepIfEqual(X[X.size() - 2], Position(), Candidate))};
      });
  IRRewriter(Op).replaceOp(Op, Sum);
}

/// The reductions are the inner loops and carry scalars, so reverse mode saves no whole tensors.
/// Where the results have no reductions in common, every loop carries them whole.
static void rewriteAsLoops(linalg::LinalgOp Op) {
  Emitter B(Op.getLoc(), Op);
  SmallVector<Value> Sizes = loopSizes(B, Op);
  Value Zero = indexConstant(B, 0), One = indexConstant(B, 1);
  SmallVector<Value> Counters(Sizes.size(), Zero);
  auto Indices = [&](OpOperand &Operand) {
    return SmallVector<Value>(
        *affine::expandAffineMap(B, B.getLoc(), indexed(Op, Operand).Map, Counters));
  };
  auto Read = [&](OpOperand &Operand, Value From) -> Value {
    return isTensor(From) ? tensor::ExtractOp::create(B, From, Indices(Operand)) : From;
  };
  bool IsPlain = hasPlainResults(Op);
  auto Nest = [&](bool Parallel, ValueRange Carried, auto Body) {
    AffineMap Map = indexed(Op, *Op.getDpsInitOperand(0)).Map;
    auto Loops = filter_to_vector(llvm::seq(Op.getNumLoops()), [&](unsigned L) {
      return (!IsPlain || Map.isFunctionOfDim(L)) == Parallel;
    });
    SmallVector<Value> Begins(Loops.size(), Zero), Steps(Loops.size(), One);
    auto Ends = map_to_vector(Loops, [&](unsigned Loop) { return Sizes[Loop]; });
    auto Inner = [&](OpBuilder &, Location, ValueRange Values, ValueRange Current) {
      for (auto [Loop, Counter] : zip_equal(Loops, Values))
        Counters[Loop] = Counter;
      return scf::ValueVector(Body(Current));
    };
    return scf::buildLoopNest(B, B.getLoc(), Begins, Ends, Steps, Carried, Inner).results;
  };

  auto Step = [&](ValueRange Accumulators) {
    auto Arguments = map_to_vector(Op.getDpsInputOperands(),
                                   [&](OpOperand *In) { return Read(*In, In->get()); });
    append_range(Arguments, Accumulators);
    return inlineBody(B, Op, Arguments, Counters);
  };
  auto Element = [&](ValueRange Tensors) {
    SmallVector<Value> Starts;
    for (auto [Tensor, Init] : zip_equal(Tensors, Op.getDpsInitsMutable()))
      Starts.push_back(Read(Init, IsPlain ? Init.get() : Tensor));
    SmallVector<Value> Results = Nest(false, Starts, Step);
    for (auto [Result, Tensor, Init] : zip_equal(Results, Tensors, Op.getDpsInitsMutable()))
      Result = tensor::InsertOp::create(B, Result, Tensor, Indices(Init));
    return Results;
  };
  IRRewriter(Op).replaceOp(Op, Nest(true, Op.getDpsInits(), Element));
}

static void rewriteGenerics(func::FuncOp Function, ArrayRef<int64_t> Wrt) {
  SmallVector<linalg::LinalgOp> Extrema, Irregular;
  Activity Active(Function, Wrt);
  Function.walk([&](linalg::GenericOp Op) {
    if (!Active.isActive(Op.getOperation()) || !Op.hasPureTensorSemantics())
      return;
    bool Gathers =
        any_of(capturedBy(Op), [&](Value V) { return isTensor(V) && Active.isActive(V); });
    if (Gathers || !(isPointwise(Op) || isSum(Op)))
      (!Gathers && extremumUse(Op) ? Extrema : Irregular).push_back(Op);
  });
  for (linalg::LinalgOp Op : Extrema)
    rewriteExtremum(Op, 1 - extremumUse(Op)->getOperandNumber());
  for (linalg::LinalgOp Op : Irregular)
    rewriteAsLoops(Op);
}

static void countLoops(func::FuncOp Function, ArrayRef<int64_t> Wrt) {
  SmallVector<scf::WhileOp> Loops;
  Function.walk([&](scf::WhileOp Loop) { Loops.push_back(Loop); });
  if (Loops.empty())
    return;
  Activity Active(Function, Wrt);
  erase_if(Loops, [&](Operation *Loop) { return !Active.isActive(Loop); });
  for_each(Loops, rewriteAsCounted);
}

LogicalResult normalize(func::FuncOp Function, const Request &Wanted) {
  inlineCalls(Function, true);
  if (failed(structure(Function)))
    return failure();
  if (holds(Function, llvm::IsaPred<memref::AllocaOp>) &&
      failed(runUpstream(Function, "sroa, mem2reg")))
    return failure();
  removeBuffers(Function);
  removeVectors(Function);
  generalize(Function);
  expandClamps(Function);
  rewriteGenerics(Function, Wanted.Wrt);
  if (Wanted.Direction == Mode::Reverse)
    countLoops(Function, Wanted.Wrt);
  return success();
}

} // namespace mlir::kinase
