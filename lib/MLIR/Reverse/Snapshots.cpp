// The stack is the slot of its top, the number of the iteration in each slot, and a store of rows
// for each carried value. One slot more than the snapshots holds the iteration being reversed.

#include "MLIR/Reverse/Snapshots.h"

#include "MLIR/Support/Checks.h"
#include "MLIR/Support/Effects.h"

namespace mlir::kinase {

Snapshots::Snapshots(Emitter &B, scf::ForOp Forward, const Trips &Trip, int64_t Limit)
    : B(B), Forward(Forward), Trip(Trip),
      Capacity(B.createOrFold<arith::MinSIOp>(Trip.count(), indexConstant(B, Limit))) {
  Value Slots = B.createOrFold<arith::AddIOp>(Capacity, indexConstant(B, 1));
  Value Zero = indexConstant(B, 0);
  Rows Numbers{B.getIndexType(), {}};
  Stack = {Zero, Numbers.write(B, Zero, Numbers.allocate(B, Slots), Zero)};
  for (Value Init : Forward.getInitArgs()) {
    auto Size = [&](int64_t Dim) -> Value { return tensor::DimOp::create(B, Init, Dim); };
    const Rows &Layout = Layouts.emplace_back(rowsOf(Init.getType(), Size));
    Stack.push_back(Layout.write(B, Init, Layout.allocate(B, Slots), Zero));
  }
}

SmallVector<Value> Snapshots::read(ValueRange Stores, Value Slot) {
  SmallVector<Value> State;
  for (auto [Layout, Store] : zip_equal(Layouts, Stores))
    State.push_back(Layout.read(B, Store, Slot));
  return State;
}

SmallVector<Value> Snapshots::write(ValueRange State, ValueRange Stores, Value Slot) {
  SmallVector<Value> Written;
  for (auto [Layout, V, Store] : zip_equal(Layouts, State, Stores)) {
    if (isTensor(V))
      requireEqual(B, tensor::getMixedSizes(B, B.getLoc(), V), Layout.Sizes,
                   "a tensor that a loop with snapshots carries has the shape {0}, but began with "
                   "{1}; pad it to one shape");
    Written.push_back(Layout.write(B, V, Store, Slot));
  }
  return Written;
}

SmallVector<Value> Snapshots::replay(ValueRange State, Value Begin, Value End) {
  auto Body = [&](OpBuilder &, Location, Value Number, ValueRange Carried) {
    IRMapping Copies;
    Copies.map(Forward.getBody()->getArguments(), join({Trip.counterAt(B, Number)}, Carried));
    for (Operation &Op : *Forward.getBody())
      markAsRepeated(B.clone(Op, Copies));
  };
  return scf::ForOp::create(B, Begin, End, indexConstant(B, 1), State, Body).getResults();
}

/// How far to go before the next snapshot, to reverse `Length` iterations with `Free` snapshots, of
/// which the first is taken. If r is least with C(s + r, s) >= l, an optimal distance is the lesser
/// of C(s + r - 1, s) and l - C(s + r - 2, s - 1).
static Value distance(Emitter &B, Value Length, Value Free) {
  ArithBuilder A(B, B.getLoc());
  Value Zero = indexConstant(B, 0), One = indexConstant(B, 1), Next, Longer;
  auto Test = [&](OpBuilder &, Location, ValueRange X) {
    Next = A.add(X[0], One);
    Longer = arith::DivUIOp::create(B, A.mul(X[1], A.add(Free, Next)), Next);
    scf::ConditionOp::create(B, A.slt(Longer, Length), ValueRange{X[0], X[1], Next, Longer});
  };
  auto Advance = [&](OpBuilder &, Location, ValueRange X) {
    scf::YieldOp::create(B, X.drop_front(2));
  };
  auto Search =
      scf::WhileOp::create(B, SmallVector<Type>(4, B.getIndexType()), {Zero, One}, Test, Advance);
  Value Replays = Search.getResult(0), Reach = Search.getResult(1);
  Value Rest = arith::DivUIOp::create(B, A.mul(Reach, Free), A.add(Free, Replays));
  return arith::MinSIOp::create(B, Reach, A.sub(Length, Rest));
}

/// Pushes numbers until the goal is on top. The results are the new top and numbers.
scf::WhileOp Snapshots::plan(Value Top, Value Numbers, Value Goal) {
  ArithBuilder A(B, B.getLoc());
  Value One = indexConstant(B, 1);
  auto Test = [&](OpBuilder &, Location, ValueRange X) {
    scf::ConditionOp::create(B, A.slt(tensor::ExtractOp::create(B, X[1], X[0]), Goal), X);
  };
  auto Push = [&](OpBuilder &, Location, ValueRange X) {
    Value From = tensor::ExtractOp::create(B, X[1], X[0]), Above = A.add(X[0], One);
    Value Length = A.add(A.sub(Goal, From), One);
    Value To = A.add(From, distance(B, Length, A.sub(Capacity, X[0])));
    scf::YieldOp::create(B, ValueRange{Above, tensor::InsertOp::create(B, To, X[1], Above)});
  };
  return scf::WhileOp::create(B, {Top.getType(), Numbers.getType()}, {Top, Numbers}, Test, Push);
}

SmallVector<Value> Snapshots::restore(Value Number) {
  scf::WhileOp Plan = plan(Stack[0], Stack[1], Number);
  Value Top = Plan.getResult(0), Numbers = Plan.getResult(1), One = indexConstant(B, 1);
  auto Fill = [&](Value Slot, ValueRange Stores) {
    Value Above = arith::AddIOp::create(B, Slot, One);
    Value Begin = tensor::ExtractOp::create(B, Numbers, Slot);
    Value End = tensor::ExtractOp::create(B, Numbers, Above);
    return write(replay(read(Stores, Slot), Begin, End), Stores, Above);
  };
  ValueRange Stores =
      buildLoop(B, Stack[0], Top, ValueRange(Stack).drop_front(2), Fill).getResults();
  Stack = join({arith::SubIOp::create(B, Top, One), Numbers}, Stores);
  return join({Trip.counterAt(B, Number)}, read(Stores, Top));
}

} // namespace mlir::kinase
