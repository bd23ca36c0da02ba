#include "MLIR/Differentiate/Activity.h"

#include "MLIR/Differentiate/Effects.h"
#include "MLIR/Support/Values.h"

namespace mlir::kinase {

/// The node for memory, and for the bits of floats in integers.
static constexpr Value Hidden;

static bool mayCarry(Value V) { return V == Hidden || !getElementTypeOrSelf(V).isIntOrIndex(); }

void Flow::connect(Value From, Value To) {
  if (!mayCarry(From) || !mayCarry(To))
    return;
  Users[From].push_back(To);
  Sources[To].push_back(From);
}

void Flow::connectAll(Operation *Op) {
  for (Value Operand : Op->getOperands())
    for (Value Result : Op->getResults())
      connect(Operand, Result);
}

void Flow::refuse(Operation *Op, const Twine &CauseAndCure) {
  Refusal New{Op, Op->getOperands(), Op->getResults(), CauseAndCure.str()};
  // Captured values may only steer a loop, as where it counts something.
  if (isa<RegionBranchOpInterface>(Op) && isMemoryEffectFree(Op)) {
    for (Region &Nested : Op->getRegions())
      for (Block &Body : Nested) {
        visit(Body);
        append_range(New.Inputs, Body.getTerminator()->getOperands());
        append_range(New.Outputs, Body.getArguments());
      }
  } else {
    append_range(New.Inputs, capturedBy(Op));
  }
  Effects Own = effectsOf(Op);
  auto FindBitcasts = [&](Operation *Inner) {
    if (isa<arith::BitcastOp, complex::BitcastOp, tensor::BitcastOp, LLVM::BitcastOp,
            vector::BitCastOp>(Inner)) {
      Own.Reads |= !mayCarry(Inner->getOperand(0));
      Own.Writes |= !mayCarry(Inner->getResult(0));
    }
  };
  Op->walk(FindBitcasts);
  for (func::FuncOp Callee : reachableFrom(Op))
    Callee->walk(FindBitcasts);
  if (Own.Writes)
    New.Outputs.push_back(Hidden);
  for (Value Output : New.Outputs) {
    for (Value Input : New.Inputs)
      connect(Input, Output);
    if (Own.Reads)
      connect(Hidden, Output);
  }
  Refusals.push_back(std::move(New));
}

static bool isSupported(Value V) {
  if (mayCarry(V))
    return isDifferentiable(V.getType());
  return isTensor(V) || V.getType().isIntOrIndex();
}

void Flow::visit(Operation *Op) {
  auto Rule = dyn_cast<Differentiable>(Op);
  if (!Rule)
    return refuse(Op, "it has no rule; express it with operations that have one, or keep active "
                      "values away from it");
  if (!all_of(Op->getOperands(), isSupported) || !all_of(Op->getResults(), isSupported))
    return refuse(Op, "it works on vectors, buffers or other unsupported types; use scalars and "
                      "dense ranked tensors");
  Rule.describeFlow(*this);
}

void Flow::visit(Block &Body) {
  for (Operation &Op : Body.without_terminator())
    visit(&Op);
}

template <class Edges> static DenseSet<Value> reach(const Edges &Next, SmallVector<Value> Work) {
  DenseSet<Value> Found;
  while (!Work.empty())
    if (Value V = Work.pop_back_val(); mayCarry(V) && Found.insert(V).second)
      append_range(Work, Next.lookup(V));
  return Found;
}

Activity::Activity(func::FuncOp Function, ArrayRef<int64_t> Wrt) {
  Block &Body = Function.front();
  Graph.visit(Body);
  Varied = reach(Graph.Users,
                 map_to_vector(Wrt, [&](int64_t I) -> Value { return Body.getArgument(I); }));
  Useful = reach(Graph.Sources, Body.getTerminator()->getOperands());
}

LogicalResult Activity::reportObstacles() const {
  auto IsActive = [&](Value V) { return isActive(V); };
  bool Found = false;
  for (const Flow::Refusal &Each : Graph.Refusals) {
    if (none_of(Each.Inputs, IsActive) || none_of(Each.Outputs, IsActive))
      continue;
    emitError(Each.Op->getLoc()) << "can't differentiate '" << Each.Op->getName()
                                 << "': " << Each.Message;
    Found = true;
  }
  return failure(Found);
}

} // namespace mlir::kinase
