#include "MLIR/Differentiate/Sweep.h"

#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Origins.h"

namespace mlir::kinase {

Sweep Sweep::nested() const {
  Sweep Nested(B, Active, Primals, Callees);
  Nested.Repeats = true;
  return Nested;
}

SmallVector<Value> Sweep::activeCaptures(Operation *Op) const {
  auto ReadsElements = [&](Operation *User) {
    return Op->isProperAncestor(User) && !isa<tensor::DimOp>(User);
  };
  return filter_to_vector(
      capturedBy(Op), [&](Value V) { return isActive(V) && any_of(V.getUsers(), ReadsElements); });
}

SmallVector<Value> Sweep::primals(ValueRange Values) const {
  return map_to_vector(Values, [&](Value V) { return primal(V); });
}

Value Sweep::changeOrZero(Value V) {
  return change(V) ? change(V) : zeroLike(B, primal(originOfShape(V)));
}

SmallVector<Value> Sweep::changesOrZeros(ValueRange Values) {
  SmallVector<Value> Found;
  for (Value V : Values)
    Found.push_back(changeOrZero(V));
  return Found;
}

void Sweep::setChange(Value V, Value Change) {
  if (isActive(V))
    Changes[V] = Change;
}

void Sweep::setChanges(ValueRange Values, ValueRange New) {
  for (auto [V, Change] : zip_equal(Values, New))
    setChange(V, Change);
}

void Sweep::addChange(Value V, Value Change) {
  if (isActive(V))
    setChange(V, sum(B, change(V), Change));
}

void Sweep::copy(Operation &Op) {
  // Cloning drops the arguments of blocks that an earlier copy has left in the mapping.
  Op.walk([&](Block *Nested) {
    for (Value Argument : Nested->getArguments())
      Primals.erase(Argument);
  });
  Operation *Copy = B.clone(Op, Primals);
  if (Repeats)
    markAsRepeated(Copy);
}

void Sweep::emitPrimals(Block &Body) {
  for (Operation &Op : Body.without_terminator())
    copy(Op);
}

void Sweep::emitTangents(Block &Body) {
  Location Outer = B.getLoc();
  for (Operation &Op : Body.without_terminator()) {
    B.setLoc(Op.getLoc());
    copy(Op);
    if (Active.isActive(&Op))
      cast<Differentiable>(Op).emitTangent(*this);
  }
  B.setLoc(Outer);
}

void Sweep::emitAdjoints(Block &Body) {
  Location Outer = B.getLoc();
  for (Operation &Op : llvm::reverse(Body.without_terminator())) {
    B.setLoc(Op.getLoc());
    if (any_of(Op.getResults(), [&](Value Result) { return change(Result); }))
      cast<Differentiable>(Op).emitAdjoint(*this);
  }
  B.setLoc(Outer);
}

} // namespace mlir::kinase
