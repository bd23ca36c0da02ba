// A tile in shared memory is written once by each thread, read many times by all, and then written
// over. Taping what is read would cost each thread the whole tile. It is far less to tape what its
// own stores overwrite, and to put that back in the reverse sweep, which can then read the tile
// again.
//
// That leaves the variable as it was before the request, so nothing else in the kernel may use it.
// And the tape repeats a load where its value is needed, not where it stood, so the tile must not
// change between the two.
#include "Support/Marks.h"
#include "Support/Options.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase::nvptx {

static bool mentions(const Value *V, const Value *Wanted) {
  return V == Wanted ||
         (isa<ConstantExpr>(V) && any_of(cast<User>(V)->operands(), [&](const Value *Operand) {
            return mentions(Operand, Wanted);
          }));
}

static bool names(const Instruction &I, const Value *Wanted) {
  return any_of(I.operands(), [&](const Value *Operand) { return mentions(Operand, Wanted); });
}

void findScratch(Config &Q, Function &Normal, const CallBase &Request, const Function &Subject) {
  const Function &Kernel = *Request.getFunction();
  if (!isKernel(Kernel) || mayRepeat(Request))
    return;
  for (GlobalVariable &G : Normal.getParent()->globals()) {
    auto Names = [&](const Instruction &I) { return names(I, &G); };
    auto IsOtherUse = [&](const Instruction &I) {
      return Names(I) || (&I != &Request && names(I, &Subject)) ||
             (isa<CallBase>(I) && cast<CallBase>(I).isIndirectCall());
    };
    if (G.getAddressSpace() == SharedSpace && any_of(instructions(Normal), Names) &&
        !reaches(Kernel, IsOtherUse, &Subject))
      Q.Scratch.push_back(&G);
  }
}

namespace {
class Tile {
public:
  /// Null unless plain loads and stores of `F` are all that touch the variable.
  static std::optional<Tile> find(Function &F, const GlobalVariable &G);

  void restoreIfWorthwhile(FunctionFacts &Facts, const LoopInfo &Loops) const;

private:
  bool disturbs(const Instruction &I) const {
    return marks::Barrier.isOn(I) || Stores.contains(&I);
  }
  SmallPtrSet<const Instruction *, 32> afterDisturbance(const LoadInst &Load) const;
  bool canRepeat(const LoadInst &Load, const LoopInfo &Loops) const;

  SmallVector<const LoadInst *> Loads;
  SmallPtrSet<const Instruction *, 4> Stores;
};
} // namespace

std::optional<Tile> Tile::find(Function &F, const GlobalVariable &G) {
  auto IsInside = [&](const Value *V) { return getUnderlyingObject(V, /*MaxLookup=*/0) == &G; };
  Tile T;
  for (Instruction &I : instructions(F))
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
        T.Stores.insert(&I);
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

void Tile::restoreIfWorthwhile(FunctionFacts &Facts, const LoopInfo &Loops) const {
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
  for (const GlobalVariable *G : Q.Scratch)
    if (std::optional<Tile> T = Tile::find(*Root.F, *G))
      T->restoreIfWorthwhile(Root, Loops);
}

} // namespace kinase::nvptx
