#include "Tape/Plan.h"

#include "Rules/IROperations.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Options.h"
#include "Support/Worklist.h"
#include "Tape/MinimumCut.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

bool Sweeps::isPlaceholder(const Value *V) const {
  if (const auto *Parameter = dyn_cast<Argument>(V))
    return Parameter->getParent() == &Forward;
  return isa<Instruction>(V) && cast<Instruction>(V)->getFunction() == &Forward;
}

const Loop *Sweeps::loopOf(Value *V) const { return Loops.getLoopFor(definingBlock(*V)); }

Instruction *recipeFor(const Sweeps &S, Value *V) {
  Value *Closed = S.Counts.closedFormOf(V);
  return cast<Instruction>(Closed ? Closed : V);
}

Values inputsOf(const Sweeps &S, Value *V) {
  Values Inputs(recipeFor(S, V)->operand_values());
  erase_if(Inputs, [&](Value *Input) { return !S.isPlaceholder(Input); });
  return Inputs;
}

/// Why the value can't be recomputed at any price.
static std::optional<Reason> obstacleTo(const Sweeps &S, Value *V) {
  auto *I = dyn_cast<Instruction>(V);
  if (!I)
    return Reason::Argument;
  if (isa<PHINode>(I)) {
    if (S.Counts.closedFormOf(I))
      return std::nullopt;
    return S.Loops.isLoopHeader(I->getParent()) ? Reason::Carried : Reason::Joined;
  }
  if (isa<LoadInst>(I))
    return S.RepeatableLoads.contains(I) ? std::nullopt : std::optional(Reason::Overwritten);
  if (S.Decisions.contains(I))
    return Reason::Decision;
  const auto *Call = dyn_cast<CallInst>(I);
  if (isa<AllocaInst, ExtractValueInst, InvokeInst>(I) || I->mayHaveSideEffects() ||
      I->mayReadFromMemory() || (Call && (Call->isInlineAsm() || Call->isConvergent())) ||
      any_of(I->operands(), [](Value *Operand) { return Operand->getType()->isAggregateType(); }))
    return Reason::Effect;
  return std::nullopt;
}

static bool isExpensive(const Value *V) {
  const auto *Call = dyn_cast<CallInst>(V);
  const ScalarRule *Rule = Call ? findScalarRule(*Call) : nullptr;
  if (Rule || !Call)
    return Rule && isExpensive(*Rule);
  const Function *Callee = Call->getCalledFunction();
  return !Callee || (!Callee->isIntrinsic() && !Callee->isSpeculatable());
}

/// Whether the reverse sweep has the value at no cost: a counter, or a value that is computed once
/// in the same function.
static bool isAtHand(const Sweeps &S, Value *V) {
  const Loop *L = S.loopOf(V);
  return L ? S.Counts.counterOf(L) == V : !S.Split;
}

/// The values that the forward sweep computes whatever the plan is.
static DenseSet<Value *> findComputed(const Sweeps &S, ArrayRef<Value *> Wanted) {
  Worklist<Value *> Computed;
  for (Instruction &I : instructions(S.Forward))
    if (I.mayHaveSideEffects() || I.isTerminator())
      Computed.insert(&I);
  for (Value *V : Wanted)
    if (isAtHand(S, V) || obstacleTo(S, V))
      Computed.insert(V);
  for (Value *V : Computed)
    if (auto *I = dyn_cast<Instruction>(V))
      insertAll(Computed, make_filter_range(I->operand_values(), IsaPred<Instruction>));
  return {Computed.begin(), Computed.end()};
}

static uint64_t costOf(const Sweeps &S, Value *V) {
  constexpr unsigned BitsPerLevel = 4, DeepestCounted = 8;
  const Loop *L = S.loopOf(V);
  uint64_t Bytes = S.Forward.getDataLayout().getTypeStoreSize(V->getType())
                   << BitsPerLevel * std::min(L ? L->getLoopDepth() : 0, DeepestCounted);
  // A column that may be shared wins a tie, but no more, as it may not be.
  return Bytes - S.Repeating.contains(V);
}

static void shareWindow(Window W, TapePlan &Plan) {
  erase_if(W.Loads, [&](const auto &Load) { return !Plan.Saved.contains(Load.first); });
  if (W.Loads.size() < 2)
    return;
  for (const auto &Load : drop_begin(W.Loads))
    Plan.Saved.erase(Load.first);
  Plan.Windows[W.Loads.front().first] = W;
}

TapePlan planTape(const Sweeps &S) {
  SmallSetVector<Value *, 32> Wanted;
  for (Instruction &I : instructions(S.Reverse))
    insertAll(Wanted,
              make_filter_range(I.operand_values(), [&](Value *V) { return S.isPlaceholder(V); }));
  size_t Sinks = Wanted.size();
  for (size_t Next = 0; Next < Wanted.size(); Next++)
    if (!isAtHand(S, Wanted[Next]) && !obstacleTo(S, Wanted[Next]))
      insertAll(Wanted, inputsOf(S, Wanted[Next]));

  // An expensive value that nothing else needs is computed once either way, so it may as well be
  // computed in the reverse sweep.
  DenseSet<Value *> Computed = findComputed(S, Wanted.getArrayRef());
  auto ReasonFor = [&](Value *V) -> std::optional<Reason> {
    if (std::optional<Reason> Obstacle = obstacleTo(S, V))
      return Obstacle;
    if (!S.RecomputesAll && isExpensive(V) && Computed.contains(V))
      return Reason::Expensive;
    return options::Recompute ? std::nullopt : std::optional(Reason::Smaller);
  };

  MinimumCut Graph;
  DenseMap<Value *, unsigned> Vertices;
  for (Value *V : Wanted)
    Vertices[V] = Graph.addVertex(costOf(S, V));
  for (auto [Vertex, V] : enumerate(Wanted)) {
    if (isAtHand(S, V))
      continue;
    if (Vertex < Sinks)
      Graph.markSink(Vertex);
    if (ReasonFor(V))
      Graph.markSource(Vertex);
    else
      for (Value *Input : inputsOf(S, V))
        Graph.addEdge(Vertices[Input], Vertex);
  }
  TapePlan Plan;
  for (unsigned Vertex : Graph.solve())
    Plan.Saved[Wanted[Vertex]] = ReasonFor(Wanted[Vertex]).value_or(Reason::Smaller);
  for (const Window &W : S.Windows)
    shareWindow(W, Plan);
  return Plan;
}

} // namespace kinase
