// A tile in shared memory is written once by each thread, read many times by all, and then written
// over. Taping what is read would cost each thread the whole tile. So the reverse sweep restores
// the tile, and reads it again. It *refills* one that each iteration of a loop fills anew, by
// repeating the stores, whose values it can mostly recompute. In other tiles it *undoes* the
// stores, from a tape of what they overwrote.
//
// That changes the variable, so nothing else in the kernel may use it. And the tape repeats a load
// where its value is needed, not where it stood, so the tile must not change between the two.
#include "Support/Leaves.h"
#include "Support/Marks.h"
#include "Support/Options.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Scalar/ADCE.h"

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

/// The one type of all that the variable holds, if that is a float.
static Type *floatOf(const GlobalVariable &G) {
  Type *Element = G.getValueType();
  while (Element->isArrayTy())
    Element = Element->getArrayElementType();
  SmallVector<Type *> Types(map_range(leavesOf(Element), std::mem_fn(&Leaf::Ty)));
  return !Types.empty() && all_equal(Types) && Types[0]->isFloatingPointTy() ? Types[0] : nullptr;
}

void splitCopiesOfTiles(const Config &Q, Function &F) {
  constexpr uint64_t MostBytes = 64;
  for (CallBase *Call : callsIn(F, IsaPred<MemCpyInst>)) {
    auto &Copy = cast<MemCpyInst>(*Call);
    const auto *Tile = find_if(Q.Scratch, [&](const Value *G) {
      return getUnderlyingObject(Copy.getDest()) == G || getUnderlyingObject(Copy.getSource()) == G;
    });
    Type *Ty = Tile == Q.Scratch.end() ? nullptr : floatOf(**Tile);
    auto *Bytes = dyn_cast<ConstantInt>(Copy.getLength());
    uint64_t Size = Ty ? F.getDataLayout().getTypeAllocSize(Ty).getFixedValue() : 0;
    if (!Ty || !Bytes || Bytes->uge(MostBytes + 1) || Bytes->getZExtValue() % Size != 0 ||
        Copy.getDestAlign().valueOrOne() < Size || Copy.getSourceAlign().valueOrOne() < Size)
      continue;
    IRBuilder<> B(&Copy);
    for (uint64_t At = 0; At < Bytes->getZExtValue(); At += Size) {
      auto Part = [&](Value *Start) { return B.CreateInBoundsPtrAdd(Start, B.getInt64(At)); };
      Value *Float = B.CreateAlignedLoad(Ty, Part(Copy.getRawSource()),
                                         commonAlignment(*Copy.getSourceAlign(), At));
      B.CreateAlignedStore(Float, Part(Copy.getRawDest()),
                           commonAlignment(*Copy.getDestAlign(), At));
    }
    Copy.eraseFromParent();
  }
}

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

static bool dependsOn(const Value &V, function_ref<bool(const Instruction &)> Test) {
  Worklist<const Value *> Inputs(&V);
  for (const Value *Each : Inputs)
    if (const auto *I = dyn_cast<Instruction>(Each)) {
      if (Test(*I))
        return true;
      insertAll(Inputs, I->operand_values());
    }
  return false;
}

/// Whether it goes to the same place each time, and can be repeated whatever the tiles hold then.
static bool canRefill(const StoreInst &Store, const Loop &L) {
  const Loop &Nest = *L.getOutermostLoop();
  auto MayChange = [&](const Instruction &I) {
    return Nest.contains(&I) && (isa<PHINode, AllocaInst>(I) || I.mayReadOrWriteMemory());
  };
  auto ReadsShared = [](const Instruction &I) {
    return isa<LoadInst>(I) && isShared(getUnderlyingObject(I.getOperand(0), /*MaxLookup=*/0));
  };
  return !dependsOn(*Store.getPointerOperand(), MayChange) && !dependsOn(Store, ReadsShared);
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

void dropUnreadFills(Function &Gradient, FunctionAnalysisManager &Analyses) {
  auto IsFill = [](const Instruction &I) { return marks::Refilled.isOn(I); };
  if (none_of(instructions(Gradient), IsFill))
    return;
  Analyses.invalidate(Gradient, PreservedAnalyses::none());
  Analyses.invalidate(Gradient, ADCEPass().run(Gradient, Analyses));
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(Gradient);
  auto ObjectOf = [](const Instruction &I) {
    return getUnderlyingObject(getLoadStorePointerOperand(&I), /*MaxLookup=*/0);
  };
  for (Instruction &Fill : make_early_inc_range(instructions(Gradient))) {
    const Loop *L = IsFill(Fill) ? Loops.getLoopFor(Fill.getParent()) : nullptr;
    if (L && none_of(instructions(Gradient), [&](const Instruction &I) {
          return isa<LoadInst>(I) && L->contains(&I) && ObjectOf(I) == ObjectOf(Fill);
        }))
      Fill.eraseFromParent();
  }
  Analyses.invalidate(Gradient, PreservedAnalyses::none());
}

} // namespace kinase::nvptx
