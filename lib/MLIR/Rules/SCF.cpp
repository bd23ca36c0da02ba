// Loops and branches.
//
// Forward mode adds a strand of tangents beside each active strand. Reverse mode goes back through
// a body, and carries the adjoints of the values that the body uses from outside. It never meets an
// `scf.while`, which the normal form has counted.

#include "MLIR/Reverse/Residuals.h"
#include "MLIR/Reverse/Snapshots.h"
#include "MLIR/Reverse/Tapes.h"
#include "MLIR/Rules/Rules.h"
#include "MLIR/Support/Origins.h"
#include "MLIR/Support/Strands.h"

namespace mlir::kinase {

static SmallVector<Value> pick(ValueRange Values, ArrayRef<unsigned> Positions) {
  return map_to_vector(Positions, [&](unsigned I) { return Values[I]; });
}

namespace {

/// Emits the operation that gives primals and then tangents.
class JointOperation {
public:
  JointOperation(Operation *Op, Sweep &S) : Op(Op), S(S) {
    for (const Strand &Each : strandsOf(Op)) {
      if (any_of(Each.Values, [&](Value V) { return S.isActive(V); })) {
        Sources.insert_range(Each.Sources);
        Values.insert_range(Each.Values);
      }
    }
  }

  Operation *emit() {
    S.primal(Op->getResult(0)).getDefiningOp()->erase();
    Operation *Joint = emitShell(Op);
    for (auto [From, To] : zip_equal(Op->getRegions(), Joint->getRegions())) {
      Block &Body = From.front(), *New = S.B.createBlock(&To);
      for (Value Argument : withTangents(Body.getArguments()))
        New->addArgument(Argument.getType(), Argument.getLoc());
      bind(Body.getArguments(), New->getArguments());
      S.emitTangents(Body);
      emitShell(Body.getTerminator());
    }
    S.B.setInsertionPointAfter(Joint);
    bind(Op->getResults(), Joint->getResults());
    return Joint;
  }

  /// The values, and again those that have tangents.
  SmallVector<Value> withTangents(ValueRange All) const {
    return join(All, filter_to_vector(All, [&](Value V) { return Values.contains(V); }));
  }

private:
  /// A copy with tangents among its operands and results, whose regions are empty.
  Operation *emitShell(Operation *Of) {
    SmallVector<Value> Operands = S.primals(Of->getOperands());
    for (OpOperand &Use : Of->getOpOperands())
      if (Sources.contains(&Use))
        Operands.push_back(S.changeOrZero(Use.get()));
    return cloneWithoutRegions(S.B, Of, ValueRange(withTangents(Of->getResults())).getTypes(),
                               Operands);
  }

  void bind(ValueRange Originals, ValueRange Joint) {
    size_t Count = Originals.size();
    S.setPrimals(Originals, Joint.take_front(Count));
    S.setChanges(ValueRange(withTangents(Originals)).drop_front(Count), Joint.drop_front(Count));
  }

  Operation *Op;
  Sweep &S;
  DenseSet<OpOperand *> Sources;
  DenseSet<Value> Values;
};

/// Emits a loop that carries the adjoints of the active strands, and then those of the captures.
class ReverseLoop {
public:
  ReverseLoop(scf::ForOp Loop, Sweep &S)
      : Loop(Loop), S(S), B(S.B), Forward(S.copyOf(Loop)), Trip(Forward),
        Captured(S.activeCaptures(Loop)) {
    for (unsigned I : llvm::seq(Loop.getNumResults()))
      if (S.isActive(Loop.getRegionIterArg(I)) || S.isActive(Loop.getResult(I)))
        Active.push_back(I);
  }

  void emit() {
    Last = B.createOrFold<arith::SubIOp>(Trip.count(), indexConstant(B, 1));
    SmallVector<Value> Seeds = S.changesOrZeros(join(pick(Loop.getResults(), Active), Captured));
    auto Limit = Loop->getAttrOfType<IntegerAttr>(SnapshotsAttribute);
    scf::ForOp Reverse =
        Limit ? emitWithSnapshots(Seeds, Limit.getValue().getSExtValue()) : emitWithTapes(Seeds);
    auto HasFixedShape = map_to_vector(Active, [&](unsigned I) { return keepsShape(Loop, I); });
    append_range(HasFixedShape, map_range(Captured, isTensor));
    yieldInPlace(Reverse, HasFixedShape);

    S.setChanges(Captured, Reverse.getResults().slice(Active.size(), Captured.size()));
    for (auto [Init, Adjoint] : zip(pick(Loop.getInitArgs(), Active), Reverse.getResults()))
      S.addChange(Init, Adjoint);
  }

private:
  scf::ForOp emitLoop(ValueRange Inits, function_ref<SmallVector<Value>(Value, ValueRange)> Body) {
    return buildLoop(B, indexConstant(B, 0), Trip.count(), Inits, Body);
  }

  SmallVector<Value> emitStep(Sweep Inner, ValueRange Adjoints) {
    Inner.setChanges(Captured, Adjoints.drop_front(Active.size()));
    for (auto [Yielded, Seed] : zip(pick(Loop.getYieldedValues(), Active), Adjoints))
      Inner.addChange(Yielded, Seed);
    Inner.emitAdjoints(*Loop.getBody());
    return Inner.changesOrZeros(join(pick(Loop.getRegionIterArgs(), Active), Captured));
  }

  scf::ForOp emitWithTapes(ValueRange Seeds) {
    scf::ForOp Reverse =
        emitLoop(Seeds, [&](Value, ValueRange Adjoints) { return emitStep(S.nested(), Adjoints); });
    ValueRange Results = separate(Forward, Reverse, Trip, Last).getResults();
    S.setPrimals(Loop.getResults(), Results.take_front(Loop.getNumResults()));
    return Reverse;
  }

  scf::ForOp emitWithSnapshots(ValueRange Seeds, int64_t Limit) {
    Snapshots Kept(B, Forward, Trip, Limit);
    return emitLoop(join(Seeds, Kept.Stack), [&](Value Done, ValueRange Carried) {
      Kept.Stack = Carried.drop_front(Seeds.size());
      Sweep Inner = S.nested();
      Inner.setPrimals(Loop.getBody()->getArguments(),
                       Kept.restore(arith::SubIOp::create(B, Last, Done)));
      Inner.emitPrimals(*Loop.getBody());
      return join(emitStep(Inner, Carried.take_front(Seeds.size())), Kept.Stack);
    });
  }

  scf::ForOp Loop;
  Sweep &S;
  Emitter &B;
  scf::ForOp Forward;
  Trips Trip;
  SmallVector<Value> Captured;
  SmallVector<unsigned> Active;
  Value Last;
};

void reverseBranch(scf::IfOp Op, Sweep &S) {
  scf::IfOp Forward = S.copyOf(Op);
  SmallVector<Value> Captured = S.activeCaptures(Op);
  auto Reverse = scf::IfOp::create(S.B, ValueRange(Captured).getTypes(), Forward.getCondition(),
                                   /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (auto [From, To] : zip_equal(Op->getRegions(), Reverse->getRegions())) {
    S.B.setInsertionPointToEnd(&To.front());
    Sweep Inner = S.nested();
    for (Value V : Captured)
      Inner.setChange(V, S.change(V));
    for (auto [Yielded, Result] :
         zip_equal(From.front().getTerminator()->getOperands(), Op->getResults()))
      Inner.addChange(Yielded, S.change(Result));
    Inner.emitAdjoints(From.front());
    scf::YieldOp::create(S.B, Inner.changesOrZeros(Captured));
  }
  S.B.setInsertionPointAfter(Reverse);
  S.setPrimals(Op->getResults(),
               separate(Forward, Reverse).getResults().take_front(Op->getNumResults()));
  S.setChanges(Captured, Reverse.getResults());
}

struct StrandRule : Rule<StrandRule> {
  void describeFlow(Operation *Op, Flow &Graph) const {
    for (Region &Nested : Op->getRegions())
      for (Block &Body : Nested)
        Graph.visit(Body);
    for (const Strand &Each : strandsOf(Op))
      for (OpOperand *Source : Each.Sources)
        for (Value To : Each.Values)
          Graph.connect(Source->get(), To);
  }

  void emitTangent(Operation *Op, Sweep &S) const {
    JointOperation Joint(Op, S);
    auto Loop = dyn_cast<scf::ForOp>(Joint.emit());
    auto IsFixed = [&](Value Result) {
      return keepsShape(cast<scf::ForOp>(Op), cast<OpResult>(Result).getResultNumber());
    };
    if (Loop)
      yieldInPlace(Loop, map_to_vector(Joint.withTangents(Op->getResults()), IsFixed));
  }

  void emitAdjoint(Operation *Op, Sweep &S) const {
    if (auto If = dyn_cast<scf::IfOp>(Op))
      return reverseBranch(If, S);
    ReverseLoop(cast<scf::ForOp>(Op), S).emit();
  }
};

} // namespace

void attachSCFRules(MLIRContext &Context) {
  StrandRule::attachTo<scf::ForOp, scf::IfOp, scf::WhileOp>(Context);
}

} // namespace mlir::kinase
