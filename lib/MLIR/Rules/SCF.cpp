// Loops and branches.
//
// Forward mode carries a tangent beside each active value. Reverse mode runs a body again and then
// goes back through it, carrying the adjoints of the values that the body uses from outside. To run
// an iteration again it needs the values that the loop carried into it. Those that the adjoint
// turns out to use are saved on a *tape*: a tensor with a row for each iteration.

#include "MLIR/Rules/Rules.h"

namespace mlir::kinase {

static ValueRange yields(Block &Body) { return Body.getTerminator()->getOperands(); }

static SmallVector<Value> pick(ValueRange Values, ArrayRef<unsigned> Positions) {
  return map_to_vector(Positions, [&](unsigned I) { return Values[I]; });
}

static SmallVector<Value> join(SmallVector<Value> First, ValueRange Second) {
  append_range(First, Second);
  return First;
}

/// Emits a body in forward mode. It yields its primals, and then the tangents at `Active`.
static void emitTangentBody(Sweep &S, Block &Body, ArrayRef<unsigned> Active) {
  S.emitTangents(Body);
  scf::YieldOp::create(S.B,
                       join(S.primals(yields(Body)), S.changesOrZeros(pick(yields(Body), Active))));
}

/// Makes `Joint`, which gives primals and then tangents, the copy of `Op`.
static void replaceCopy(Sweep &S, Operation *Op, Operation *Joint, ArrayRef<unsigned> Active) {
  S.primal(Op->getResult(0)).getDefiningOp()->erase();
  S.setPrimals(Op->getResults(), Joint->getResults().drop_back(Active.size()));
  S.setChanges(pick(Op->getResults(), Active), Joint->getResults().take_back(Active.size()));
}

static void emitAdjointBody(Sweep &S, Block &Body, ValueRange Yielded, ValueRange Seeds) {
  S.emitPrimals(Body);
  for (auto [V, Seed] : zip_equal(Yielded, Seeds))
    S.addChange(V, Seed);
  S.emitAdjoints(Body);
}

/// By default, bufferization wants a loop to yield each tensor in the place of the one that it was
/// given. This copies those that have a fixed shape there; the clean-up drops the copies again.
static void yieldInPlace(Emitter &B, scf::ForOp Loop, ArrayRef<bool> HasFixedShape) {
  OpBuilder::InsertionGuard Guard(B);
  B.setInsertionPoint(Loop.getBody()->getTerminator());
  auto IsPartial = [](OpResult Update) { return !isa<linalg::LinalgOp>(Update.getOwner()); };
  auto Copy = [&](Value From, Value To) {
    return linalg::CopyOp::create(B, From, To).getResult(0);
  };
  SmallVector<std::pair<OpOperand *, Value>> Moves;
  for (auto [Yielded, Argument, IsFixed] :
       zip_equal(*Loop.getYieldedValuesMutable(), Loop.getRegionIterArgs(), HasFixedShape)) {
    Value New = Yielded.get();
    if (!IsFixed || originOf(New, IsPartial) == Argument)
      continue;
    // It may lie where another is about to go.
    if (!originOf(New, [](OpResult) { return true; }).getDefiningOp<tensor::EmptyOp>())
      Yielded.set(Copy(New, emptyLike(B, New)));
    Moves.emplace_back(&Yielded, Argument);
  }
  for (auto [Yielded, Argument] : Moves)
    Yielded->set(Copy(Yielded->get(), Argument));
}

namespace {

struct IfRule : Rule<IfRule> {
  void describeFlow(Operation *Op, Flow &Graph) const {
    for (Region &Branch : Op->getRegions()) {
      for (Block &Body : Branch) {
        Graph.visit(Body);
        for (auto [Yielded, Result] : zip_equal(yields(Body), Op->getResults()))
          Graph.connect(Yielded, Result);
      }
    }
  }

  /// Builds a branch on the same condition. `Fill` gets each of the original's blocks.
  static scf::IfOp build(Operation *Op, Sweep &S, ValueRange Like,
                         function_ref<void(Block &)> Fill) {
    auto New = scf::IfOp::create(S.B, Like.getTypes(), S.primal(Op->getOperand(0)),
                                 /*addThenBlock=*/true, /*addElseBlock=*/true);
    for (auto [From, To] : zip_equal(Op->getRegions(), New->getRegions())) {
      S.B.setInsertionPointToEnd(&To.front());
      Fill(From.front());
    }
    S.B.setInsertionPointAfter(New);
    return New;
  }

  void emitTangent(Operation *Op, Sweep &S) const {
    auto Active = filter_to_vector(llvm::seq(Op->getNumResults()),
                                   [&](unsigned I) { return S.isActive(Op->getResult(I)); });
    scf::IfOp Joint = build(Op, S, join(Op->getResults(), pick(Op->getResults(), Active)),
                            [&](Block &Body) { emitTangentBody(S, Body, Active); });
    replaceCopy(S, Op, Joint, Active);
  }

  void emitAdjoint(Operation *Op, Sweep &S) const {
    auto Seeded = filter_to_vector(llvm::seq(Op->getNumResults()),
                                   [&](unsigned I) { return S.change(Op->getResult(I)); });
    SmallVector<Value> Seeds = S.changesOrZeros(pick(Op->getResults(), Seeded));
    SmallVector<Value> Captured = S.activeCaptures(Op);
    scf::IfOp Reverse = build(Op, S, Captured, [&](Block &Body) {
      Sweep Inner = S.repeat();
      for (Value V : Captured)
        Inner.setChange(V, S.change(V));
      emitAdjointBody(Inner, Body, pick(yields(Body), Seeded), Seeds);
      scf::YieldOp::create(S.B, Inner.changesOrZeros(Captured));
    });
    S.setChanges(Captured, Reverse.getResults());
  }
};

/// Numbers a loop's iterations from zero.
class Trips {
public:
  Trips(Emitter &B, scf::ForOp Loop)
      : B(B), Loop(Loop), Begin(toIndex(Loop.getLowerBound())), Step(toIndex(Loop.getStep())) {
    Value Span = B.createOrFold<arith::SubIOp>(toIndex(Loop.getUpperBound()), Begin);
    Count = B.createOrFold<arith::MaxSIOp>(B.createOrFold<arith::CeilDivSIOp>(Span, Step),
                                           indexConstant(B, 0));
  }

  Value count() const { return Count; }
  Value numberOf(Value Counter) {
    return B.createOrFold<arith::DivUIOp>(B.createOrFold<arith::SubIOp>(toIndex(Counter), Begin),
                                          Step);
  }
  Value counterAt(Value Number) {
    Value Counter =
        B.createOrFold<arith::AddIOp>(B.createOrFold<arith::MulIOp>(Number, Step), Begin);
    return getValueOrCreateCastToIndexLike(B, B.getLoc(), Loop.getStep().getType(), Counter);
  }

private:
  Value toIndex(Value V) {
    if (Loop.getUnsignedCmp() && !V.getType().isIndex())
      return arith::IndexCastUIOp::create(B, B.getIndexType(), V);
    return getValueOrCreateCastToIndexLike(B, B.getLoc(), B.getIndexType(), V);
  }

  Emitter &B;
  scf::ForOp Loop;
  Value Begin, Step, Count;
};

/// The values that one argument of a loop takes.
class Tape {
public:
  Tape(Emitter &B, Value First, Value NumTrips) : Row(dyn_cast<RankedTensorType>(First.getType())) {
    if (Row)
      Sizes = tensor::getMixedSizes(B, B.getLoc(), First);
    Sizes.insert(Sizes.begin(), getAsOpFoldResult(NumTrips));
    Empty = tensor::EmptyOp::create(B, Sizes, getElementTypeOrSelf(First));
    Sizes.front() = B.getIndexAttr(1);
  }

  /// What `read` reads from, until the loop is made to fill it.
  Value blank() const { return Empty; }

  Value read(Emitter &B, Value Trip) const {
    if (!Row)
      return tensor::ExtractOp::create(B, Empty, Trip);
    return tensor::ExtractSliceOp::create(B, Row, Empty, offsets(B, Trip), Sizes, strides(B));
  }

  Value write(Emitter &B, Value Saved, Value Into, Value Trip) const {
    if (!Row)
      return tensor::InsertOp::create(B, Saved, Into, Trip);
    for (auto [Dim, Size] : llvm::enumerate(drop_begin(Sizes)))
      if (auto First = dyn_cast<Value>(Size))
        assertEqual(B, tensor::DimOp::create(B, Saved, Dim), First,
                    "reverse mode must save a tensor whose shape changes between iterations; pad "
                    "it to one shape");
    return tensor::InsertSliceOp::create(B, Saved, Into, offsets(B, Trip), Sizes, strides(B));
  }

private:
  SmallVector<OpFoldResult> offsets(Emitter &B, Value Trip) const {
    SmallVector<OpFoldResult> Offsets(Sizes.size(), B.getIndexAttr(0));
    Offsets.front() = Trip;
    return Offsets;
  }
  SmallVector<OpFoldResult> strides(Emitter &B) const {
    return SmallVector<OpFoldResult>(Sizes.size(), B.getIndexAttr(1));
  }

  RankedTensorType Row; ///< Null for a scalar.
  SmallVector<OpFoldResult> Sizes;
  Value Empty;
};

struct ForRule : Rule<ForRule> {
  void describeFlow(Operation *Op, Flow &Graph) const {
    auto Loop = cast<scf::ForOp>(Op);
    Graph.visit(*Loop.getBody());
    for (auto [Init, Argument, Yielded, Result] :
         zip_equal(Loop.getInitArgs(), Loop.getRegionIterArgs(), Loop.getYieldedValues(),
                   Loop.getResults()))
      for (Value From : {Init, Yielded})
        for (Value To : {Value(Argument), Value(Result)})
          Graph.connect(From, To);
  }

  static SmallVector<unsigned> activePositions(scf::ForOp Loop, Sweep &S) {
    return filter_to_vector(llvm::seq(Loop.getNumResults()), [&](unsigned I) {
      return S.isActive(Loop.getRegionIterArg(I)) || S.isActive(Loop.getResult(I));
    });
  }

  void emitTangent(Operation *Op, Sweep &S) const {
    auto Loop = cast<scf::ForOp>(Op);
    scf::ForOp Copy = S.copyOf(Loop);
    SmallVector<unsigned> Active = activePositions(Loop, S);
    auto Body = [&](OpBuilder &, Location, Value Counter, ValueRange Carried) {
      S.setPrimals(Loop.getBody()->getArguments(),
                   join({Counter}, Carried.drop_back(Active.size())));
      S.setChanges(pick(Loop.getRegionIterArgs(), Active), Carried.take_back(Active.size()));
      emitTangentBody(S, *Loop.getBody(), Active);
    };
    SmallVector<Value> Inits =
        join(Copy.getInitArgs(), S.changesOrZeros(pick(Loop.getInitArgs(), Active)));
    auto Joint = scf::ForOp::create(S.B, Copy.getLowerBound(), Copy.getUpperBound(), Copy.getStep(),
                                    Inits, Body, Copy.getUnsignedCmp());
    auto IsFixed = [&](unsigned Position) { return keepsShape(Loop, Position); };
    auto HasFixedShape = map_to_vector(llvm::seq(Loop.getNumResults()), IsFixed);
    append_range(HasFixedShape, map_range(Active, IsFixed));
    yieldInPlace(S.B, Joint, HasFixedShape);
    replaceCopy(S, Op, Joint, Active);
  }

  /// Makes the forward loop fill the tapes that are read, and returns what it has become.
  static scf::ForOp record(Emitter &B, scf::ForOp Forward, Trips &Trip, ArrayRef<Tape> Tapes) {
    OpBuilder::InsertionGuard Guard(B);
    IRRewriter Rewriter(B.getContext());
    for (auto [Position, Each] : llvm::enumerate(Tapes)) {
      Value Blank = Each.blank();
      if (Blank.use_empty())
        continue;
      Forward =
          cast<scf::ForOp>(**Forward.replaceWithAdditionalIterOperands(Rewriter, Blank, false));
      Blank.replaceAllUsesExcept(Forward.getResults().back(), Forward);
      B.setInsertionPointToStart(Forward.getBody());
      Forward.getYieldedValuesMutable()->back().set(
          Each.write(B, Forward.getRegionIterArg(Position), Forward.getRegionIterArgs().back(),
                     Trip.numberOf(Forward.getInductionVar())));
    }
    return Forward;
  }

  void emitAdjoint(Operation *Op, Sweep &S) const {
    Emitter &B = S.B;
    auto Loop = cast<scf::ForOp>(Op);
    scf::ForOp Forward = S.copyOf(Loop);
    OpBuilder::InsertPoint End = B.saveInsertionPoint();
    B.setInsertionPoint(Forward);
    Trips Trip(B, Forward);
    auto Tapes = map_to_vector(Forward.getInitArgs(),
                               [&](Value Init) { return Tape(B, Init, Trip.count()); });
    B.restoreInsertionPoint(End);

    SmallVector<unsigned> Active = activePositions(Loop, S);
    SmallVector<Value> Captured = S.activeCaptures(Loop);
    Value Zero = indexConstant(B, 0), One = indexConstant(B, 1);
    Value Last = B.createOrFold<arith::SubIOp>(Trip.count(), One);
    auto Body = [&](OpBuilder &, Location, Value Done, ValueRange Carried) {
      Sweep Inner = S.repeat();
      Value Number = arith::SubIOp::create(B, Last, Done);
      SmallVector<Value> Arguments = {Trip.counterAt(Number)};
      for (const Tape &Each : Tapes)
        Arguments.push_back(Each.read(B, Number));
      Inner.setPrimals(Loop.getBody()->getArguments(), Arguments);
      Inner.setChanges(Captured, Carried.drop_front(Active.size()));
      emitAdjointBody(Inner, *Loop.getBody(), pick(Loop.getYieldedValues(), Active),
                      Carried.take_front(Active.size()));
      scf::YieldOp::create(
          B, Inner.changesOrZeros(join(pick(Loop.getRegionIterArgs(), Active), Captured)));
    };
    SmallVector<Value> Seeds = S.changesOrZeros(join(pick(Loop.getResults(), Active), Captured));
    auto Reverse = scf::ForOp::create(B, Zero, Trip.count(), One, Seeds, Body);
    eraseDeadCode(*Reverse.getBody());
    auto HasFixedShape = map_to_vector(Active, [&](unsigned I) { return keepsShape(Loop, I); });
    append_range(HasFixedShape, map_range(Captured, isTensor));
    yieldInPlace(B, Reverse, HasFixedShape);

    Forward = record(B, Forward, Trip, Tapes);
    S.setPrimals(Loop.getResults(), Forward.getResults().take_front(Loop.getNumResults()));
    S.setChanges(Captured, Reverse.getResults().drop_front(Active.size()));
    for (auto [Init, Adjoint] : zip(pick(Loop.getInitArgs(), Active), Reverse.getResults()))
      S.addChange(Init, Adjoint);
  }
};

} // namespace

void attachSCFRules(MLIRContext &Context) {
  IfRule::attachTo<scf::IfOp>(Context);
  ForRule::attachTo<scf::ForOp>(Context);
}

} // namespace mlir::kinase
