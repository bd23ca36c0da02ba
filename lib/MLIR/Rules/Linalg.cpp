// `linalg.generic`, to which the normal form brings all of linalg, and `linalg.fill`.
//
// The operation is elementwise or a sum, so its iterations are independent, and its derivative is a
// generic over the same loops whose body is the derivative of its body. Reverse mode swaps the
// roles of an input and the result, each keeping its map:
//
//   C[i,j] += A[i,k] * B[k,j]      becomes      dA[i,k] += dC[i,j] * conj(B[k,j])
//
// So the derivative of a contraction is contractions, and nothing is ever transposed. The maps may
// be any: that of a convolution's image makes its adjoint a sum into overlapping windows.
//
// Where a result may be dropped, its adjoint of zero must not meet a NaN factor. A guard would slow
// a contraction's innermost loop, so that runs without, and runs again only if it gave a NaN.

#include "MLIR/Rules/Rules.h"
#include "MLIR/Support/Generics.h"

namespace mlir::kinase {
namespace {

/// An active value that the body reads: through an operand, or as a scalar from outside.
struct Source {
  Indexed Outer;
  Value Inner;
};

/// Builds generics over the loops of one operation.
class Derivation {
public:
  Derivation(Operation *Op, Sweep &S) : Op(cast<linalg::LinalgOp>(Op)), S(S), B(S.B) {}

  void emitTangents();
  void emitAdjoints();

private:
  /// Gets a sweep that knows the body's arguments, and an element of each change.
  using BodyFn = function_ref<Value(Sweep &, ValueRange)>;

  /// The operands whose elements the body may need. A sum does not look at its accumulators.
  MutableArrayRef<OpOperand> readOperands() {
    return Op->getOpOperands().drop_back(isPointwise(Op) ? 0 : Op.getNumDpsInits());
  }
  SmallVector<Source> sources();
  Value build(ArrayRef<Indexed> Changes, Indexed Like, Value Total, BodyFn Body);
  Value adjoint(const Source &Of, Value Like, Value Total, bool Guarded);
  Value adjoint(const Source &Of, Value Like, Value Total);
  Value tangent(OpResult Result, ArrayRef<Source> From, Value Total);

  linalg::LinalgOp Op;
  Sweep &S;
  Emitter &B;
};

struct LinalgRule : Rule<LinalgRule> {
  void describeFlow(Operation *Generic, Flow &Graph) const {
    auto Op = cast<linalg::LinalgOp>(Generic);
    Graph.visit(*Op.getBlock());
    for (OpOperand &Operand : Op->getOpOperands())
      Graph.connect(Operand.get(), Op.getMatchingBlockArgument(&Operand));
    for (OpResult Result : Op->getResults()) {
      unsigned I = Result.getResultNumber();
      Graph.connect(yielded(Op, I), Result);
      if (!isPointwise(Op)) {
        Graph.connect(yielded(Op, I), Op.getRegionOutputArgs()[I]);
        Graph.connect(Op.getDpsInits()[I], Result);
      }
    }
  }
  void emitTangent(Operation *Op, Sweep &S) const { Derivation(Op, S).emitTangents(); }
  void emitAdjoint(Operation *Op, Sweep &S) const { Derivation(Op, S).emitAdjoints(); }
};

} // namespace

SmallVector<Source> Derivation::sources() {
  SmallVector<Source> Found;
  for (OpOperand &Operand : readOperands())
    if (Value Inner = Op.getMatchingBlockArgument(&Operand); S.isActive(Inner))
      Found.push_back({indexed(Op, Operand), Inner});
  for (Value Scalar : S.activeCaptures(Op))
    Found.push_back({{Scalar, AffineMap::get(Op.getNumLoops(), 0, B.getContext())}, Scalar});
  return Found;
}

/// Returns `Total`, which may be null, plus what the body gives, in a tensor like `Like`.
Value Derivation::build(ArrayRef<Indexed> Changes, Indexed Like, Value Total, BodyFn Body) {
  SmallVector<Indexed> Inputs(Changes);
  for (OpOperand &Operand : Op->getOpOperands())
    Inputs.push_back({S.primal(Operand.get()), indexed(Op, Operand).Map});
  size_t FirstResult = Inputs.size();
  if (isPointwise(Op))
    for (OpResult Result : Op->getResults())
      Inputs.push_back({S.primal(Result), Op.getIndexingMapMatchingResult(Result)});
  size_t NumResults = Inputs.size() - FirstResult;

  bool Reduces = !Like.Map.isPermutation();
  if (Total && !Reduces)
    Inputs.push_back({Total, Like.Map});
  Value Init = !Reduces ? emptyLike(B, Like.V) : Total ? Total : zeroLike(B, Like.V);

  auto Fill = [&](ValueRange X) -> SmallVector<Value> {
    Sweep Inner = S.nested();
    Inner.setPrimals(Op.getBlock()->getArguments(), X.slice(Changes.size(), Op->getNumOperands()));
    Value Term = Body(Inner, X.take_front(Changes.size()));
    // A partial that is stated in terms of a result reads it, and does not compute it again.
    for (auto [I, Result] : llvm::enumerate(X.slice(FirstResult, NumResults)))
      if (Operation *Last = yielded(Op, I).getDefiningOp(); Last && Op->isAncestor(Last))
        Inner.primal(yielded(Op, I)).replaceAllUsesWith(Result);
    Term = sum(B, Reduces ? X.back() : Total ? X[X.size() - 2] : Value(), Term);
    return {Term ? Term : zeroLike(B, X.back())};
  };
  return buildGeneric(B, Inputs, {{Init, Like.Map}}, Fill).getResult(0);
}

Value Derivation::tangent(OpResult Result, ArrayRef<Source> From, Value Total) {
  auto Changes = map_to_vector(
      From, [&](const Source &Each) { return Indexed{S.change(Each.Outer.V), Each.Outer.Map}; });
  Indexed Like{S.primal(Result), Op.getIndexingMapMatchingResult(Result)};
  return build(Changes, Like, Total, [&](Sweep &Inner, ValueRange Tangents) {
    for (auto [Each, Tangent] : zip_equal(From, Tangents))
      Inner.setChange(Each.Inner, Tangent);
    Inner.emitTangents(*Op.getBlock());
    return Inner.change(yielded(Op, Result.getResultNumber()));
  });
}

void Derivation::emitTangents() {
  auto From =
      filter_to_vector(sources(), [&](const Source &Each) { return S.change(Each.Outer.V); });
  for (auto [Result, Init] : zip_equal(Op->getResults(), Op.getDpsInits())) {
    if (!S.isActive(Result))
      continue;
    if (isPointwise(Op)) {
      S.setChange(Result, From.empty() ? Value() : tangent(Result, From, {}));
      continue;
    }
    // One sum for each source, so that each is a contraction if the operation is.
    Value Total = S.change(Init);
    for (const Source &Each : From)
      Total = tangent(Result, Each, Total);
    S.setChange(Result, Total);
  }
}

Value Derivation::adjoint(const Source &Of, Value Like, Value Total, bool Guarded) {
  SmallVector<Indexed> Seeds;
  SmallVector<Value> Seeded;
  for (OpResult Result : Op->getResults()) {
    if (Value Seed = S.change(Result)) {
      Seeds.push_back({Seed, Op.getIndexingMapMatchingResult(Result)});
      Seeded.push_back(yielded(Op, Result.getResultNumber()));
    }
  }
  return build(Seeds, {Like, Of.Outer.Map}, Total, [&](Sweep &Inner, ValueRange Elements) {
    Inner.GuardsProducts = Guarded;
    Inner.emitPrimals(*Op.getBlock());
    for (auto [Yielded, Seed] : zip_equal(Seeded, Elements))
      Inner.addChange(Yielded, Seed);
    Inner.emitAdjoints(*Op.getBlock());
    return Inner.change(Of.Inner);
  });
}

/// Returns `Total`, which may be null, plus the adjoint of one source.
Value Derivation::adjoint(const Source &Of, Value Like, Value Total) {
  bool Guarded = !isContraction(Op) || S.mayBeDropped(Op->getResult(0));
  if (!Guarded || !isContraction(Op) || Of.Outer.Map.isPermutation())
    return adjoint(Of, Like, Total, Guarded);
  Value Fast = adjoint(Of, Like, {}, false);
  auto Again = [&](OpBuilder &, Location) {
    Value Zeros = filled(B, Fast, constant(B, getElementTypeOrSelf(Fast), 0));
    scf::YieldOp::create(B, adjoint(Of, Like, Zeros, true));
  };
  auto Keep = [&](OpBuilder &, Location) { scf::YieldOp::create(B, Fast); };
  return sum(B, Total, scf::IfOp::create(B, mayNotBeFinite(B, Fast), Again, Keep).getResult(0));
}

void Derivation::emitAdjoints() {
  for (const Source &Each : sources()) {
    Value V = Each.Outer.V;
    if (isTensor(V)) {
      S.setChange(V, adjoint(Each, S.primal(V), S.change(V)));
      continue;
    }
    Value Cell = tensor::EmptyOp::create(B, ArrayRef<int64_t>(), V.getType());
    S.addChange(V, tensor::ExtractOp::create(B, adjoint(Each, Cell, {}), ValueRange()));
  }

  if (!isPointwise(Op))
    for (auto [Result, Init] : zip_equal(Op->getResults(), Op.getDpsInits()))
      S.addChange(Init, S.change(Result));
}

void attachLinalgRules(MLIRContext &Context) {
  LinalgRule::attachTo<linalg::GenericOp, linalg::FillOp>(Context);
}

} // namespace mlir::kinase
