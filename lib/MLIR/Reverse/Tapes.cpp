#include "MLIR/Reverse/Tapes.h"

#include "MLIR/Reverse/Residuals.h"
#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Origins.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"

namespace mlir::kinase {
namespace {

class Recorder {
public:
  /// The emitter is in the reverse loop, which is at the iteration of this number.
  Recorder(Emitter &B, scf::ForOp Forward, const Trips &Trip, Value Number)
      : B(B), Before(Forward.getLoc(), Forward), Forward(Forward), Trip(Trip), Number(Number) {}

  /// What a value of the forward loop was in that iteration.
  Value recall(Value V);
  /// Makes the forward loop fill the tapes.
  scf::ForOp record();

private:
  struct Tape {
    Value Saved, Blank;
    Rows Layout;
  };

  Value hoisted(Value V);
  Value hoistedSize(tensor::DimOp Query);
  Value largest(Value Size);
  Value tape(Value V);

  Emitter &B;
  Emitter Before;
  scf::ForOp Forward;
  const Trips &Trip;
  Value Number;
  DenseMap<Value, Value> Recalled, Hoisted, Largest;
  SmallVector<Tape> Tapes;
};

} // namespace

Value Recorder::hoistedSize(tensor::DimOp Query) {
  Value Origin = originOfShape(Query.getSource());
  if (auto Argument = dyn_cast<BlockArgument>(Origin);
      Argument && Argument.getOwner() == Forward.getBody() &&
      keepsShape(Forward, Forward.getTiedLoopResult(Argument).getResultNumber()))
    Origin = Forward.getTiedLoopInit(Argument)->get();
  if (Forward.isDefinedOutsideOfLoop(Origin))
    return sizeOf(Before, Origin, *Query.getConstantIndex());
  Emitter Here(Query.getLoc(), Query);
  Value Size = sizeOf(Here, Origin, *Query.getConstantIndex());
  auto Again = Size.getDefiningOp<tensor::DimOp>();
  return Again && Again.getSource() == Origin ? Value() : hoisted(Size);
}

/// Upstream counts some divisions as pure, but a loop with no iterations must not divide by zero.
static bool mayDivideByZero(Operation *Op) {
  if (isa<arith::FloorDivSIOp, arith::RemSIOp, arith::RemUIOp>(Op))
    return !matchPattern(Op->getOperand(1), m_NonZero());
  auto Map = Op->getAttrOfType<AffineMapAttr>("map");
  return isa<affine::AffineDelinearizeIndexOp>(Op) ||
         (Map && !all_of(Map.getValue().getResults(), std::mem_fn(&AffineExpr::isPureAffine)));
}

/// The same value before the loop, or null if it may change. It computes only integers there.
Value Recorder::hoisted(Value V) {
  if (Forward.isDefinedOutsideOfLoop(V))
    return V;
  if (auto Argument = dyn_cast<BlockArgument>(V)) {
    OpOperand *Next = Forward.getTiedLoopYieldedValue(Argument);
    return Next && Next->get() == V ? Forward.getTiedLoopInit(Argument)->get() : Value();
  }
  if (Hoisted.contains(V))
    return Hoisted[V];
  Operation *Op = V.getDefiningOp();
  Value Found;
  auto IsInteger = [](Type Ty) { return Ty.isIntOrIndex(); };
  if (auto Query = dyn_cast<tensor::DimOp>(Op);
      Query && Query.getConstantIndex() && isTensor(Query.getSource())) {
    Found = hoistedSize(Query);
  } else if (isPure(Op) && !mayDivideByZero(Op) && Op->getNumRegions() == 0 &&
             IsInteger(V.getType()) && all_of(Op->getOperandTypes(), IsInteger)) {
    auto Operands =
        map_to_vector(Op->getOperands(), [&](Value Operand) { return hoisted(Operand); });
    if (!is_contained(Operands, Value()))
      Found = clone(Before, Op, Op->getResultTypes(), Operands)
                  ->getResult(cast<OpResult>(V).getResultNumber());
  }
  return Hoisted[V] = Found;
}

Value Recorder::largest(Value Size) {
  if (Value Fixed = hoisted(Size))
    return Fixed;
  Value &Known = Largest[Size];
  if (Known)
    return Known;
  Value Zero = indexConstant(Before, 0);
  IRMapping Copies;
  auto Rehearsal = cast<scf::ForOp>(Before.clone(*Forward, Copies));
  markAsRepeated(Rehearsal);
  // The copy of the size must be an operand before the arguments of the loop are replaced.
  Emitter End(B.getLoc(), Rehearsal.getBody()->getTerminator());
  auto Larger = arith::MaxSIOp::create(End, Copies.lookup(Size), Zero);
  IRRewriter Rewriter(B.getContext());
  LoopLikeOpInterface New = *Rehearsal.replaceWithAdditionalYields(
      Rewriter, Zero, false, [&](OpBuilder &, Location, ArrayRef<BlockArgument> SoFar) {
        Larger.getRhsMutable().set(SoFar.front());
        return SmallVector<Value>{Larger};
      });
  return Known = New->getResults().back();
}

Value Recorder::tape(Value V) {
  Emitter There(B.getLoc(), B.getContext());
  There.setInsertionPointAfterValue(V);
  Rows Layout = rowsOf(V.getType(), [&](int64_t Dim) { return sizeOf(There, V, Dim); });
  auto Size = [&](int64_t Dim) { return cast<Value>(Layout.Sizes[Dim]); };
  Value Blank = rowsOf(V.getType(), [&](int64_t Dim) {
                  return largest(Size(Dim));
                }).allocate(Before, Trip.count());
  Tapes.push_back({V, Blank, Layout});
  return rowsOf(V.getType(), [&](int64_t Dim) { return recall(Size(Dim)); }).read(B, Blank, Number);
}

Value Recorder::recall(Value V) {
  if (Value Known = Recalled.lookup(V))
    return Known;
  Value Found = V == Forward.getInductionVar() ? Trip.counterAt(B, Number) : hoisted(V);
  if (!Found)
    Found = tape(V);
  return Recalled[V] = Found;
}

scf::ForOp Recorder::record() {
  if (Tapes.empty())
    return Forward;
  Emitter There = Emitter::atBlockBegin(B.getLoc(), Forward.getBody());
  Value Row = Trip.numberOf(There, Forward.getInductionVar());
  SmallVector<Value> Blanks, Written;
  for (const Tape &Each : Tapes) {
    // As early as can be, since the loop may go on to overwrite it.
    There.setInsertionPoint(Forward.getBody()->getTerminator());
    Operation *Write = Each.Layout.write(There, Each.Saved, Each.Blank, Row).getDefiningOp();
    while (Write->getPrevNode() && !is_contained(Write->getPrevNode()->getUsers(), Write))
      Write->moveBefore(Write->getPrevNode());
    Blanks.push_back(Each.Blank);
    Written.push_back(Write->getResult(0));
  }
  IRRewriter Rewriter(B.getContext());
  auto New = cast<scf::ForOp>(**Forward.replaceWithAdditionalYields(
      Rewriter, Blanks, true,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return Written; }));
  for (auto [Blank, Filled] : zip_equal(Blanks, New.getResults().take_back(Blanks.size())))
    Blank.replaceAllUsesExcept(Filled, New);
  return New;
}

scf::ForOp separate(scf::ForOp Forward, scf::ForOp Reverse, const Trips &Trip, Value Last) {
  SmallVector<Residual> Needed = separate(*Forward.getBody(), *Reverse.getBody());
  Emitter B = Emitter::atBlockBegin(Reverse.getLoc(), Reverse.getBody());
  Recorder Tapes(B, Forward, Trip, arith::SubIOp::create(B, Last, Reverse.getInductionVar()));
  auto Recalled =
      map_to_vector(Needed, [&](const Residual &Each) { return Tapes.recall(Each.Forward); });
  for (auto [Each, Saved] : zip_equal(Needed, Recalled))
    Each.supply(Saved);
  return Tapes.record();
}

} // namespace mlir::kinase
