// The search walks all paths from the value to the return. At each point exactly one value, the
// *holder*, may depend on it.
#include "Analysis/Seeds.h"

#include "Rules/IROperations.h"

#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

struct SeedFinder::Walk {
  const Value *Holder;
  const Instruction *Next;
  /// The outermost loop that has gone on to another iteration since the start.
  const Loop *Left = nullptr;
  SeedPath Path = {};
  bool Arrived = false;
};

SeedFinder::SeedFinder(const ActivityAnalysis &Activity, const Overwrites &Memory,
                       const Instance &In, FunctionAnalysisManager &Analyses)
    : Activity(Activity), Memory(Memory), In(In), Analyses(Analyses),
      Dominators(Analyses.getResult<DominatorTreeAnalysis>(In.Code.F)),
      Loops(Analyses.getResult<LoopAnalysis>(In.Code.F)) {}

bool SeedFinder::passesDerivative(const Use &U) const {
  const auto &User = *cast<Instruction>(U.getUser());
  return In.Code.Live.contains(User.getParent()) &&
         (isa<StoreInst, ReturnInst, InsertValueInst, CallBase>(User) ||
          Activity.isActive(Activity.vertexOf(In, &User)));
}

/// Whether the value that `V` has at a place passes a derivative on, there or later.
bool SeedFinder::isUsedFrom(const Value &V, const BasicBlock &Block,
                            BasicBlock::const_iterator Start) const {
  if (V.hasOneUse() && Loops[cast<Instruction>(V).getParent()] == Loops[&Block])
    return false;
  SmallPtrSet<const BasicBlock *, 16> Seen;
  SmallVector<std::pair<const BasicBlock *, BasicBlock::const_iterator>> Stack = {{&Block, Start}};
  while (!Stack.empty()) {
    auto [Current, I] = Stack.pop_back_val();
    for (; I != Current->end() && &*I != &V; ++I)
      if (--Budget < 0 ||
          (!isa<PHINode>(I) &&
           any_of(I->operands(), [&](const Use &U) { return U == &V && passesDerivative(U); })))
        return true;
    if (I != Current->end())
      continue;
    for (const BasicBlock *Successor : successors(Current)) {
      for (const PHINode &Phi : Successor->phis())
        for (const Use &U : Phi.incoming_values())
          if (U == &V && Phi.getIncomingBlock(U) == Current && passesDerivative(U))
            return true;
      if (Seen.insert(Successor).second)
        Stack.emplace_back(Successor, Successor->begin());
    }
  }
  return false;
}

bool SeedFinder::isKnownAt(const Value &Factor, const Instruction &At, const Loop *Left,
                           unsigned Depth) const {
  constexpr unsigned Deepest = 6;
  const auto *I = dyn_cast<Instruction>(&Factor);
  if (!I)
    return true;
  if (Left && Left->contains(I))
    return false;
  if (Dominators.dominates(I, &At))
    return true;
  auto SiteOf = [&](const Instruction &Of) { return Site{&In, In.Code.Numbers.lookup(&Of)}; };
  bool IsPure =
      isa<LoadInst>(I)
          ? Analyses.getResult<PostDominatorTreeAnalysis>(In.Code.F).dominates(I, &At) &&
                !Memory.isOverwrittenFrom(SiteOf(At), SiteOf(*I))
          : !I->mayReadOrWriteMemory() && !isa<ExtractValueInst>(I) &&
                (findScalarRule(*I) || (!isa<CallBase>(I) && isSafeToSpeculativelyExecute(I)));
  return IsPure && Depth < Deepest &&
         all_of(
             I->operands(),
             [&](const Value *Operand) { return isKnownAt(*Operand, At, Left, Depth + 1); });
}

/// Moves the walk on through an instruction that uses its holder.
bool SeedFinder::follow(Walk &W, const Use &U, const Instruction &At) const {
  const auto &I = *cast<Instruction>(U.getUser());
  unsigned Operand = U.getOperandNo();
  if (isUsedFrom(*W.Holder, *I.getParent(), std::next(I.getIterator())))
    return false;
  if (isa<ReturnInst, InsertValueInst>(I)) {
    const auto *Returned = llvm::find(In.Code.Results, W.Holder);
    W.Path.Result = Returned - In.Code.Results.begin();
    W.Arrived = true;
    return Returned != In.Code.Results.end() && I.getParent() == findReturn(In.Code.F)->getParent();
  }
  if (isa<StoreInst>(I)) {
    W.Path.Store = &I;
    W.Arrived = true;
    return Memory.isLate({&In, In.Code.Numbers.lookup(&I)});
  }

  if (OutlinedIteration Callee = Site{&In, In.Code.Numbers.lookup(&I)}.iteration()) {
    if (Operand >= Callee.Reductions)
      return false;
    W.Holder = receivedLeaves(U.getUser())[Operand];
    W.Next = cast_or_null<Instruction>(W.Holder);
    return W.Holder != nullptr;
  }

  W.Holder = &I;
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  bool Fused = Call && Call->getIntrinsicID() == Intrinsic::fmuladd;
  if (I.getOpcode() == Instruction::FAdd || (Fused && Operand == 2) ||
      (I.getOpcode() == Instruction::FSub && Operand == 0))
    return true;
  W.Path.Scalings.push_back(&U);
  if (Fused || I.getOpcode() == Instruction::FMul ||
      (I.getOpcode() == Instruction::FDiv && Operand == 0))
    return isKnownAt(*I.getOperand(1 - Operand), At, W.Left);
  if (isa<SelectInst>(I))
    return isKnownAt(*I.getOperand(0), At, W.Left);
  return isa<FPExtInst, FPTruncInst, UnaryOperator>(I) || I.getOpcode() == Instruction::FSub;
}

/// Moves the walk along an edge.
bool SeedFinder::cross(Walk &W, const BasicBlock &From, const BasicBlock &To) const {
  const Loop *L = Loops[&To];
  if (L && L->getHeader() == &To && L->contains(&From) && !(W.Left && W.Left->contains(L)))
    W.Left = L;
  W.Next = &*To.getFirstNonPHIIt();
  const Value *Holder = W.Holder;
  unsigned Takers = 0;
  for (const PHINode &Phi : To.phis())
    if (const Use &U = Phi.getOperandUse(Phi.getBasicBlockIndex(&From));
        U == Holder && passesDerivative(U)) {
      W.Holder = &Phi;
      Takers++;
    }
  bool IsReplaced = isa<PHINode>(Holder) && cast<PHINode>(Holder)->getParent() == &To;
  if (Takers == 0)
    return !IsReplaced;
  return Takers == 1 && (IsReplaced || !isUsedFrom(*Holder, To, W.Next->getIterator()));
}

std::optional<SeedPath> SeedFinder::find(Instruction &V, Instruction &At) const {
  constexpr int MostSteps = 20000;
  Budget = MostSteps;
  std::optional<SeedPath> Found;
  std::map<std::tuple<const Value *, const Instruction *, const Loop *>, SeedPath> Seen;
  SmallVector<Walk> Stack = {{&V, &**V.getInsertionPointAfterDef()}};
  while (!Stack.empty()) {
    Walk W = Stack.pop_back_val();
    auto [Earlier, IsNew] = Seen.try_emplace({W.Holder, W.Next, W.Left}, W.Path);
    if (!(Earlier->second == W.Path))
      return std::nullopt;
    if (!IsNew)
      continue;

    const BasicBlock &Block = *W.Next->getParent();
    for (; W.Next && !W.Arrived; W.Next = W.Next->getNextNode()) {
      const Instruction *I = W.Next;
      SmallVector<const Use *, 2> Uses;
      for (const Use &U : I->operands())
        if (U == W.Holder && passesDerivative(U))
          Uses.push_back(&U);
      if (--Budget < 0 || I == W.Holder || Uses.size() > 1 ||
          (Uses.empty() ? isa<ReturnInst>(I) : !follow(W, *Uses.front(), At)))
        return std::nullopt;
    }
    if (W.Arrived && Found && !(*Found == W.Path))
      return std::nullopt;
    if (W.Arrived)
      Found = W.Path;
    else
      for (const BasicBlock *To : successors(&Block))
        if (In.Code.Live.contains(To) && !cross(Stack.emplace_back(W), Block, *To))
          return std::nullopt;
  }
  return Found;
}

} // namespace kinase
