#include "MLIR/Differentiate/Activity.h"

#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Generics.h"
#include "MLIR/Support/Strands.h"

namespace mlir::kinase {

static constexpr Value Memory;

static bool isInteger(Value V) { return V != Memory && getElementTypeOrSelf(V).isIntOrIndex(); }

/// The outcome of a test, or a tensor of them.
static bool isTruth(Value V) {
  return isInteger(V) && !isa<BaseMemRefType>(V.getType()) && getElementTypeOrSelf(V).isInteger(1);
}

/// Whether its integers, leaving aside what it holds or calls, say nothing of a float's bits.
static bool keepsBitsApart(Operation *Op) {
  static constexpr StringLiteral RoundsOrMeasures[] = {
      "arith.fptosi", "arith.fptoui", "llvm.fptosi", "llvm.fptoui",    "tosa.cast",  "tosa.argmax",
      "tensor.dim",   "tensor.rank",  "memref.dim",  "shape.shape_of", "memref.rank"};
  if (isa<func::CallOp>(Op))
    return definedCallee(Op) || hasRule(calleeOf(Op));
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

/// Upstream's passes that lower a dialect to operations with rules.
static StringRef passesFor(Operation *Op) {
  if (isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(Op))
    return "'arith-expand'";
  return llvm::StringSwitch<StringRef>(Op->getName().getDialectNamespace())
      .Case("tosa", "'tosa-to-scf', 'tosa-to-linalg-named', 'tosa-to-linalg', 'tosa-to-tensor' and "
                    "'tosa-to-arith'")
      .Case("stablehlo", "'stablehlo-legalize-to-linalg'")
      .Case("quant", "'lower-quant-ops'")
      .Case("shape", "'convert-shape-constraints' and 'remove-shape-constraints'")
      .Case("ml_program", "'mlprogram-pipeline-globals'")
      .Default("");
}

static std::string reasonToRefuse(Operation *Op) {
  if (StringRef Passes = passesFor(Op); !Passes.empty())
    return ("it has no rule; lower it first with " + Passes).str();
  if (any_of(join(valuesUsedBy(Op), Op->getResults()),
             [](Value V) { return isa<BaseMemRefType, LLVM::LLVMPointerType>(V.getType()); }))
    return ("it passes active values through memory; " + BufferCure).str();
  if (isa_and_present<LLVM::LLVMDialect>(Op->getDialect()))
    return ("it has no rule; " + BufferCure).str();
  if (isa<func::CallOp>(Op))
    return "a call that can't be inlined passes an unsupported type; use scalars and dense ranked "
           "tensors";
  if (isa<Differentiable>(Op))
    return "it works on an unsupported type; use scalars, dense ranked tensors, and vectors of "
           "fixed size";
  return "it has no rule, and no pass lowers it to one that has; express it with 'linalg.generic' "
         "or 'scf.for', or keep active values away from it";
}

void Flow::visit(Operation *Op) {
  auto Rule = dyn_cast<Differentiable>(Op);
  if (!Rule || !all_of(Op->getOperands(), isSupported) || !all_of(Op->getResults(), isSupported))
    return refuse(Op, reasonToRefuse(Op));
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

/// The values of which the results may not depend on every element.
static SmallVector<Value> droppedBy(Operation *Op) {
  if (isa<arith::SelectOp, arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp, arith::MinNumFOp,
          tensor::ExtractSliceOp, func::CallOp>(Op))
    return Op->getOperands();
  if (hasStrands(Op))
    return join(valuesUsedBy(Op), Op->getResults());
  if (isa<tensor::InsertOp, tensor::InsertSliceOp>(Op))
    return {Op->getOperand(1)};
  if (auto Read = dyn_cast<tensor::ExtractOp>(Op); Read && !Read.getIndices().empty())
    return {Read.getTensor()};
  SmallVector<Value> Found;
  if (auto Generic = dyn_cast<linalg::LinalgOp>(Op))
    for (const Indexed &Input : inputsOf(Generic))
      if (!Input.Map.isProjectedPermutation())
        Found.push_back(Input.V);
  return Found;
}

Activity::Activity(func::FuncOp Function, ArrayRef<int64_t> Wrt) {
  Block &Body = Function.front();
  Graph.visit(Body);
  Varied = reach(Graph.Users,
                 map_to_vector(Wrt, [&](int64_t I) -> Value { return Body.getArgument(I); }));
  Useful = reach(Graph.Sources, filter_to_vector(ValueRange(Body.getTerminator()->getOperands()),
                                                 std::not_fn(isInteger)));
  SmallVector<Value> Dropped;
  Function.walk([&](Operation *Op) { append_range(Dropped, droppedBy(Op)); });
  // A call that stays is recursive, and may drop what the function returns.
  if (holds(Function, [](Operation *Op) { return definedCallee(Op) != nullptr; }))
    append_range(Dropped, Body.getTerminator()->getOperands());
  Droppable = reach(Graph.Sources, Dropped);
}

SmallVector<const Flow::Refusal *> Activity::obstacles() const {
  auto IsActive = [&](Value V) { return isActive(V); };
  // What follows the step that made an integer active is no news.
  auto IsActiveFloat = [&](Value V) { return isActive(V) && !isInteger(V); };
  SmallVector<const Flow::Refusal *> Found;
  for (const Flow::Refusal &Each : Graph.Refusals)
    // Nor is what the normal form puts around an operation that has kept its vectors or buffers.
    if (any_of(Each.Inputs, IsActiveFloat) && any_of(Each.Outputs, IsActive) &&
        !isa<vector::FromElementsOp, vector::ToElementsOp, bufferization::AllocTensorOp>(Each.Op))
      Found.push_back(&Each);
  return Found;
}

LogicalResult Activity::reportObstacles() const {
  for (const Flow::Refusal *Each : obstacles())
    emitError(Each->Op->getLoc()) << "can't differentiate '" << Each->Op->getName()
                                  << "': " << Each->Message;
  return failure(hasObstacles());
}

} // namespace mlir::kinase
