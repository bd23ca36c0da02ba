#include "MLIR/Support/DeadCode.h"

#include "MLIR/Support/Strands.h"

namespace mlir::kinase {

bool isTransparent(Operation *Op) {
  if (auto Linalg = dyn_cast<linalg::LinalgOp>(Op))
    return Linalg.hasPureTensorSemantics();
  return isa<func::FuncOp>(Op) ||
         (Op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() && !isa<MemoryEffectOpInterface>(Op));
}

namespace {

/// The operations and values that something needs. A strand is live or dead as a whole.
class LiveCode {
public:
  LiveCode(Block &Body, function_ref<bool(Operation *)> IsDispensable);

  bool contains(Operation *Op) const { return Operations.contains(Op); }
  bool isDead(Value V) const { return StrandOf.contains(V) && !Values.contains(V); }
  bool isDead(OpOperand &Use) const { return Feeds.contains(&Use) && isDead(Feeds.lookup(&Use)); }

private:
  void need(Operation *Op);
  void need(Value V);

  Block &Body;
  DenseMap<Value, Strand> StrandOf;
  DenseMap<OpOperand *, Value> Feeds;
  DenseSet<Operation *> Operations;
  DenseSet<Value> Values;
  SmallVector<Value> Work;
};

} // namespace

LiveCode::LiveCode(Block &Body, function_ref<bool(Operation *)> IsDispensable) : Body(Body) {
  Body.walk([&](Operation *Op) {
    for (const Strand &Each : strandsOf(Op)) {
      for (Value V : Each.Values)
        StrandOf[V] = Each;
      for (OpOperand *Source : Each.Sources)
        Feeds[Source] = Each.Values.front();
    }
  });
  Body.walk([&](Operation *Op) {
    if (!Op->hasTrait<OpTrait::IsTerminator>() && !isTransparent(Op) &&
        !wouldOpBeTriviallyDead(Op) && !(IsDispensable && IsDispensable(Op)))
      need(Op);
  });
  need(Body.getTerminator());
  for (Operation &Op : Body)
    for (OpOperand &Use : Op.getUses())
      if (!Body.findAncestorOpInBlock(*Use.getOwner()))
        Work.push_back(Use.get());
  while (!Work.empty())
    need(Work.pop_back_val());
}

void LiveCode::need(Operation *Op) {
  if (!Body.findAncestorOpInBlock(*Op) || !Operations.insert(Op).second)
    return;
  if (Op->getBlock() != &Body)
    need(Op->getParentOp());
  for (OpOperand &Use : Op->getOpOperands())
    if (!Feeds.contains(&Use))
      Work.push_back(Use.get());
  for (Region &Nested : Op->getRegions())
    for (Block &Inner : Nested)
      if (Inner.mightHaveTerminator())
        need(Inner.getTerminator());
}

void LiveCode::need(Value V) {
  if (!Values.insert(V).second)
    return;
  if (Operation *Op = V.getDefiningOp())
    need(Op);
  Strand Of = StrandOf.lookup(V);
  append_range(Work, Of.Values);
  for (OpOperand *Source : Of.Sources)
    Work.push_back(Source->get());
}

template <class Range> static BitVector deadAmong(Range &&All, const LiveCode &Live) {
  BitVector Dead;
  for (auto &&Each : All)
    Dead.push_back(Live.isDead(Each));
  return Dead;
}

void eraseDeadCode(Block &Body, function_ref<bool(Operation *)> IsDispensable) {
  LiveCode Live(Body, IsDispensable);
  Body.walk([&](Operation *Op) {
    if (Live.contains(Op))
      Op->eraseOperands(deadAmong(Op->getOpOperands(), Live));
    else
      Op->dropAllReferences();
  });
  Body.walk([&](Operation *Op) {
    if (!Live.contains(Op))
      return Op->erase();
    if (!hasStrands(Op))
      return;
    for (Region &Nested : Op->getRegions())
      for (Block &Inner : Nested)
        Inner.eraseArguments(deadAmong(Inner.getArguments(), Live));
    if (BitVector Dead = deadAmong(Op->getResults(), Live); Dead.any())
      IRRewriter(Op).eraseOpResults(Op, Dead);
  });
}

} // namespace mlir::kinase
