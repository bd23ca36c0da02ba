// A tile in shared memory is written once by each thread, read many times by all, and then written
// over. Taping what is read would cost each thread the whole tile. So the reverse sweep restores
// the tile, and reads it again. It *refills* one that each iteration of a loop fills anew, by
// repeating the stores, whose values it can mostly recompute. In other tiles it *undoes* the
// stores, from a tape of what they overwrote.
//
// That changes the variable, so nothing else in the kernel may use it. And the tape repeats a load
// where its value is needed, not where it stood, so the tile must not change between the two.
#include "Support/Marks.h"
#include "Support/Options.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace kinase::nvptx {

namespace {
class Tile {
public:
  /// Null unless plain loads and stores of `F` are all that touch the variable.
  static std::optional<Tile> find(Function &F, const GlobalVariable &G);

  /// `InStep` says whether all threads of a block pass the same barriers.
  void restoreIfWorthwhile(FunctionFacts &Facts, const LoopInfo &Loops,
                           const DominatorTree &Dominators, bool InStep) const;

private:
  bool disturbs(const Instruction &I) const {
    return marks::Barrier.isOn(I) || is_contained(Stores, &I);
  }
  SmallPtrSet<const Instruction *, 32> afterDisturbance(const LoadInst &Load) const;
  bool canRepeat(const LoadInst &Load, const LoopInfo &Loops) const;
  const Instruction *findEndOfUse(const LoopInfo &Loops, const DominatorTree &Dominators) const;

  SmallVector<const LoadInst *> Loads;
  /// In reverse post-order.
  SmallVector<const StoreInst *> Stores;
};
} // namespace

std::optional<Tile> Tile::find(Function &F, const GlobalVariable &G) {
  auto IsInside = [&](const Value *V) { return getUnderlyingObject(V, /*MaxLookup=*/0) == &G; };
  Tile T;
  SmallVector<Instruction *> InOrder;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    append_range(InOrder, make_pointer_range(*Block));
  for (Instruction &I : make_pointee_range(InOrder))
    for (const Use &Operand : I.operands()) {
      if (const auto *Callee = dyn_cast<Function>(Operand);
          Callee && reaches(*Callee, [&](const Instruction &Inner) { return names(Inner, &G); }))
        return std::nullopt;
      if (!IsInside(Operand) || IsInside(&I))
        continue;
      if (getLoadStorePointerOperand(&I) != Operand || I.isAtomic() || I.isVolatile() ||
          (isa<StoreInst>(I) && Operand.getOperandNo() == 0))
        return std::nullopt;
      if (auto *Load = dyn_cast<LoadInst>(&I))
        T.Loads.push_back(Load);
      else
        T.Stores.push_back(cast<StoreInst>(&I));
    }
  return T;
}

/// What may run after the tile has changed, and before the load has run again.
SmallPtrSet<const Instruction *, 32> Tile::afterDisturbance(const LoadInst &Load) const {
  SmallPtrSet<const Instruction *, 32> Reached[2];
  SmallVector<std::pair<const Instruction *, bool>> Waiting = {{Load.getNextNode(), false}};
  while (!Waiting.empty()) {
    auto [I, Disturbed] = Waiting.pop_back_val();
    if (I == &Load || !Reached[Disturbed].insert(I).second)
      continue;
    Disturbed |= disturbs(*I);
    if (!I->isTerminator())
      Waiting.emplace_back(I->getNextNode(), Disturbed);
    else
      for (const BasicBlock *To : successors(I))
        Waiting.emplace_back(&To->front(), Disturbed);
  }
  return Reached[1];
}

/// A float that has passed a phi is taped. A branch is retraced where its paths join, which is
/// somewhere in its loop.
bool Tile::canRepeat(const LoadInst &Load, const LoopInfo &Loops) const {
  SmallPtrSet<const Instruction *, 32> TooLate = afterDisturbance(Load);
  const Loop *Own = Loops.getLoopFor(Load.getParent());
  bool IsCalm = none_of(Own->blocks(), [&](const BasicBlock *Block) {
    return any_of(*Block, [&](const Instruction &I) { return disturbs(I); });
  });
  Worklist<const Instruction *> Dependent(&Load);
  for (const Instruction *Each : Dependent)
    for (const User *U : Each->users()) {
      const auto *I = cast<Instruction>(U);
      if (isa<PHINode>(I) && I->getType()->isFPOrFPVectorTy())
        continue;
      if (TooLate.contains(I) || (I->isTerminator() && !(IsCalm && Own->contains(I))))
        return false;
      Dependent.insert(I);
    }
  return true;
}

/// Whether it goes to the same place each time, and can be repeated whatever the tiles hold then.
static bool canRefill(const StoreInst &Store, const Loop &L) {
  const Loop &Nest = *L.getOutermostLoop();
  auto MayChange = [&](const Value *V) {
    const auto *I = dyn_cast<Instruction>(V);
    return I && Nest.contains(I) && (isa<PHINode, AllocaInst>(I) || I->mayReadOrWriteMemory());
  };
  auto ReadsShared = [](const Value *V) {
    return isa<LoadInst>(V) &&
           isShared(getUnderlyingObject(getLoadStorePointerOperand(V), /*MaxLookup=*/0));
  };
  return !isComputedFrom(Store.getPointerOperand(), MayChange) &&
         !isComputedFrom(&Store, ReadsShared);
}

/// If each iteration of one loop makes all the stores at once, then all the loads, and then waits
/// for the block: that barrier.
const Instruction *Tile::findEndOfUse(const LoopInfo &Loops,
                                      const DominatorTree &Dominators) const {
  const Loop *L = Stores.empty() ? nullptr : Loops.getLoopFor(Stores.front()->getParent());
  if (!L || !L->getLoopLatch() || L->getExitingBlock() != L->getLoopLatch())
    return nullptr;
  const Instruction *Latch = L->getLoopLatch()->getTerminator(), *End = nullptr;
  auto RunsOnce = [&](const Instruction *I) {
    return Loops.getLoopFor(I->getParent()) == L && Dominators.dominates(I, Latch);
  };
  auto FollowsStores = [&](const Instruction *I) {
    return L->contains(I) && Dominators.dominates(Stores.back(), I);
  };
  for (const BasicBlock *Block : L->blocks())
    for (const Instruction &I :
         make_filter_range(*Block, [](auto &I) { return marks::Barrier.isOn(I); })) {
      if (Dominators.dominates(Stores.front(), &I) && !FollowsStores(&I))
        return nullptr;
      if (isBlockBarrier(I) && RunsOnce(&I) && (!End || Dominators.dominates(End, &I)))
        End = &I;
    }
  auto IsBetween = [&](const LoadInst *Load) {
    return FollowsStores(Load) && !Dominators.dominates(End, Load);
  };
  bool Fits = End && all_of(Loads, IsBetween) && all_of(Stores, [&](const StoreInst *Store) {
                return RunsOnce(Store) && canRefill(*Store, *L);
              });
  return Fits ? End : nullptr;
}

void Tile::restoreIfWorthwhile(FunctionFacts &Facts, const LoopInfo &Loops,
                               const DominatorTree &Dominators, bool InStep) const {
  constexpr unsigned BitsPerLevel = 4, DeepestCounted = 8;
  auto Frequency = [&](const Instruction *I) {
    return int64_t(1) << BitsPerLevel *
                             std::min(Loops.getLoopDepth(I->getParent()), DeepestCounted);
  };
  SmallVector<const LoadInst *> Repeated;
  int64_t Gain = 0;
  for (const LoadInst *Load : Loads)
    if (Facts[Load].Overwritten && Load->getType()->isFPOrFPVectorTy() &&
        Loops.getLoopFor(Load->getParent()) && canRepeat(*Load, Loops)) {
      Repeated.push_back(Load);
      Gain += Frequency(Load);
    }
  for (const Instruction *Store : Stores)
    Gain -= Frequency(Store);
  if (Gain <= 0)
    return;
  for (const LoadInst *Load : Repeated)
    Facts.Values[Load].Overwritten = false;
  if (const Instruction *End = InStep ? findEndOfUse(Loops, Dominators) : nullptr)
    return append_range(Facts.Values[End].Refills, Stores);
  for (const Instruction *Store : Stores)
    Facts.Values[Store].Undone = true;
}

void restoreTiles(const Config &Q, ProgramFacts &Program) {
  if (Q.Scratch.empty() || !options::Recompute || !Program.Root->HasFloats)
    return;
  FunctionFacts &Root =
      *find_if(Program.Facts, [&](const FunctionFacts &Facts) { return &Facts == Program.Root; });
  DominatorTree Dominators(*Root.F);
  LoopInfo Loops(Dominators);
  bool InStep = !mayMissBarrier(*Root.F, Q.ArgumentsDiffer);
  for (const GlobalVariable *G : Q.Scratch)
    if (std::optional<Tile> T = Tile::find(*Root.F, *G))
      T->restoreIfWorthwhile(Root, Loops, Dominators, InStep);
}

} // namespace kinase::nvptx
