#include "MLIR/Differentiate/Activity.h"

#include "MLIR/Differentiate/Effects.h"
#include "MLIR/Support/Values.h"

namespace mlir::kinase {

static constexpr Value Memory;

static bool isInteger(Value V) { return V != Memory && getElementTypeOrSelf(V).isIntOrIndex(); }

/// The outcome of a test, or a tensor of them.
static bool isTruth(Value V) {
  return isInteger(V) && !isa<BaseMemRefType>(V.getType()) && getElementTypeOrSelf(V).isInteger(1);
}

static SmallVector<Value> valuesUsedBy(Operation *Op) {
  SmallVector<Value> Inputs(Op->getOperands());
  append_range(Inputs, capturedBy(Op));
  return Inputs;
}

/// Whether its integers, leaving aside what it holds or calls, say nothing of a float's bits.
static bool keepsBitsApart(Operation *Op) {
  static constexpr StringLiteral RoundsOrMeasures[] = {
      "arith.fptosi", "arith.fptoui", "llvm.fptosi", "llvm.fptoui",    "tosa.cast",  "tosa.argmax",
      "tensor.dim",   "tensor.rank",  "memref.dim",  "shape.shape_of", "memref.rank"};
  if (isa<func::CallOp>(Op))
    return definedCallee(Op) != nullptr;
  return isa<Differentiable, RegionBranchOpInterface>(Op) ||
         is_contained(RoundsOrMeasures, Op->getName().getStringRef());
}

bool mayDisguise(Operation *Op) {
  return anyUnder(Op, [](Operation *Inner) {
    return any_of(Inner->getResults(), [](Value V) { return isInteger(V) && !isTruth(V); }) &&
           !keepsBitsApart(Inner) && !all_of(valuesUsedBy(Inner), isInteger);
  });
}

void Flow::addEdge(Value From, Value To) {
  if (isTruth(To))
    return;
  Users[From].push_back(To);
  Sources[To].push_back(From);
}

void Flow::connect(Value From, Value To) {
  if (isInteger(From) || !isInteger(To))
    addEdge(From, To);
}

void Flow::connectAll(Operation *Op) {
  for (Value Operand : Op->getOperands())
    for (Value Result : Op->getResults())
      connect(Operand, Result);
}

/// Captured values may only steer a loop, as where it counts something. Such an operation passes on
/// just what its terminators take, which for `scf.forall` is in their regions.
void Flow::addRegions(Refusal &Of) {
  if (!isa<RegionBranchOpInterface>(Of.Op) || !isMemoryEffectFree(Of.Op))
    return append_range(Of.Inputs, capturedBy(Of.Op));
  for (Region &Nested : Of.Op->getRegions())
    for (Block &Body : Nested) {
      visit(Body);
      append_range(Of.Inputs, valuesUsedBy(Body.getTerminator()));
      append_range(Of.Outputs, Body.getArguments());
    }
}

void Flow::refuse(Operation *Op, const Twine &CauseAndCure) {
  Refusal New{Op, Op->getOperands(), Op->getResults(), CauseAndCure.str()};
  addRegions(New);
  Effects Own = effectsOf(Op);
  if (Own.Writes)
    New.Outputs.push_back(Memory);
  bool Disguises = mayDisguise(Op);
  for (Value Output : New.Outputs) {
    for (Value Input : New.Inputs)
      Disguises ? addEdge(Input, Output) : connect(Input, Output);
    if (Own.Reads)
      addEdge(Memory, Output);
  }
  Refusals.push_back(std::move(New));
}

static bool isSupported(Value V) {
  if (!isInteger(V))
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
    if (Value V = Work.pop_back_val(); Found.insert(V).second)
      append_range(Work, Next.lookup(V));
  return Found;
}

Activity::Activity(func::FuncOp Function, ArrayRef<int64_t> Wrt) {
  Block &Body = Function.front();
  Graph.visit(Body);
  Varied = reach(Graph.Users,
                 map_to_vector(Wrt, [&](int64_t I) -> Value { return Body.getArgument(I); }));
  Useful = reach(Graph.Sources, filter_to_vector(ValueRange(Body.getTerminator()->getOperands()),
                                                 std::not_fn(isInteger)));
  SmallVector<Value> Sides;
  Function.walk([&](arith::SelectOp Op) { Sides.append({Op.getTrueValue(), Op.getFalseValue()}); });
  Droppable = reach(Graph.Sources, Sides);
}

LogicalResult Activity::reportObstacles() const {
  auto IsActive = [&](Value V) { return isActive(V); };
  // What follows the step that made an integer active is no news.
  auto IsActiveFloat = [&](Value V) { return isActive(V) && !isInteger(V); };
  bool Found = false;
  for (const Flow::Refusal &Each : Graph.Refusals) {
    if (none_of(Each.Inputs, IsActiveFloat) || none_of(Each.Outputs, IsActive))
      continue;
    emitError(Each.Op->getLoc()) << "can't differentiate '" << Each.Op->getName()
                                 << "': " << Each.Message;
    Found = true;
  }
  return failure(Found);
}

} // namespace mlir::kinase
