// Turns the branches that end an iteration into selects.
//
//   if (j != n) j++;                       last = j == n;
//   else if (k != m) j = 1, k++;    =>     if (last && k == m) break;
//   else break;                            k = last ? k + 1 : k, j = last ? 1 : j + 1;
//
// The later passes then meet one form only: a latch that holds the exit test, and next values that
// are expressions.
//
// The *tail* of a loop is the largest region that ends at the latch, is entered through one block,
// its head, does nothing but index arithmetic and tests on indices, and leaves the loop for one
// block at most. Its instructions move into the head. Whatever depends on the path taken (a phi, or
// whether the loop is left) becomes a tree of selects with the shape of the branches, so a
// condition is looked at only if it was before, and poison spreads no further than it did.

#include "Broadcast/Surgery.h"

#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace kinase {
namespace {

constexpr unsigned MaxTailBlocks = 48;
constexpr unsigned MaxBlockSize = 24;

struct Tail {
  BasicBlock *Head;
  /// The blocks after the head, each after its predecessors.
  SmallSetVector<BasicBlock *, 8> Blocks;
  /// Where it leaves the loop, if it does.
  BasicBlock *Exit = nullptr;

  auto withHead() const { return concat<BasicBlock *const>(ArrayRef(Head), Blocks); }
};

/// Builds the select that gives the value of whichever edge is taken.
class PathSelector {
public:
  /// The value of an edge, or null if it has none.
  using EdgeValue = function_ref<Value *(BasicBlock *From, BasicBlock *To)>;

  /// The result is arbitrary on paths that take no edge with a value.
  static Value *select(const Tail &T, EdgeValue ValueOf) {
    return PathSelector(T, ValueOf).from(T.Head);
  }

private:
  PathSelector(const Tail &T, EdgeValue ValueOf) : T(T), ValueOf(ValueOf), B(T.Head) {}

  Value *along(BasicBlock *From, BasicBlock *To) {
    if (Value *V = ValueOf(From, To))
      return V;
    return T.Blocks.contains(To) ? from(To) : nullptr;
  }

  Value *from(BasicBlock *BB) {
    if (auto Found = Known.find(BB); Found != Known.end())
      return Found->second;
    Instruction *End = BB->getTerminator();
    Value *Result = along(BB, End->getSuccessor(0));
    if (auto *Switch = dyn_cast<SwitchInst>(End)) {
      for (auto Case : Switch->cases())
        Result = choose(along(BB, Case.getCaseSuccessor()), Result, [&] {
          return B.CreateICmpEQ(Switch->getCondition(), Case.getCaseValue());
        });
    } else if (auto *Branch = cast<BranchInst>(End); Branch->isConditional()) {
      Result = choose(Result, along(BB, Branch->getSuccessor(1)),
                      [&] { return Branch->getCondition(); });
    }
    return Known[BB] = Result;
  }

  Value *choose(Value *IfTrue, Value *IfFalse, function_ref<Value *()> Condition) {
    if (!IfTrue || !IfFalse || IfTrue == IfFalse)
      return IfTrue ? IfTrue : IfFalse;
    // Write a logical `and` or `or` the way that LLVM recognises.
    if (IfTrue == B.getFalse() || IfFalse == B.getTrue())
      return B.CreateSelect(B.createTest({Condition(), false}), IfFalse, IfTrue);
    return B.CreateSelect(Condition(), IfTrue, IfFalse);
  }

  const Tail &T;
  EdgeValue ValueOf;
  IndexBuilder B;
  SmallDenseMap<BasicBlock *, Value *, 8> Known;
};

} // namespace

static bool isCheapToSpeculate(BasicBlock &BB) {
  return BB.size() <= MaxBlockSize && !BB.hasAddressTaken() && all_of(BB, [](Instruction &I) {
           return isa<PHINode, FreezeInst>(I) || I.isTerminator() || isIndexArithmetic(I);
         });
}

static bool exitsBeforeLatch(const Tail &T, const Loop &L) {
  return any_of(T.withHead(),
                [&](BasicBlock *BB) { return BB != L.getLoopLatch() && L.isLoopExiting(BB); });
}

/// Adds `BB` to `T`, after the blocks between the head and it. Fails on a cycle, by depth.
static bool addWithPredecessors(BasicBlock *BB, Tail &T, unsigned Depth = 0) {
  if (BB == T.Head || T.Blocks.contains(BB))
    return true;
  if (Depth + T.Blocks.size() >= MaxTailBlocks || !all_of(predecessors(BB), [&](BasicBlock *P) {
        return addWithPredecessors(P, T, Depth + 1);
      }))
    return false;
  return T.Blocks.insert(BB);
}

static std::optional<Tail> tailFrom(BasicBlock *Head, const Loop &L, const LoopInfo &LI) {
  Tail T{Head, {}};
  BasicBlock *Latch = L.getLoopLatch();
  if (!addWithPredecessors(Latch, T) || Latch->hasAddressTaken())
    return std::nullopt;
  // A latch that runs in every iteration may hold anything.
  bool SpeculatesLatch = exitsBeforeLatch(T, L);
  for (BasicBlock *BB : T.withHead())
    if (!branchesOnIndices(*BB, L, LI) ||
        (BB != Head && (BB != Latch || SpeculatesLatch) && !isCheapToSpeculate(*BB)))
      return std::nullopt;
  for (BasicBlock *BB : T.withHead())
    for (BasicBlock *To : successors(BB))
      if (!L.contains(To)) {
        if (T.Exit && T.Exit != To)
          return std::nullopt;
        T.Exit = To;
      }
  // An exit to a dead end is better left alone, unless the loop has no other kind.
  SmallVector<BasicBlock *, 4> Exits;
  L.getExitBlocks(Exits);
  if (T.Exit && isDeadEnd(T.Exit) && !all_of(Exits, isDeadEnd))
    return std::nullopt;
  return T;
}

static std::optional<Tail> findTail(const Loop &L, const LoopAnalyses &A) {
  std::optional<Tail> Largest;
  for (BasicBlock *Head = L.getLoopLatch(); Head != L.getHeader();) {
    Head = A.DT[Head]->getIDom()->getBlock();
    std::optional<Tail> T = tailFrom(Head, L, A.LI);
    if (!T)
      break;
    Largest = std::move(T);
  }
  return Largest;
}

static bool decidesAnIndex(const Tail &T, const Loop &L) {
  SmallVector<Value *, 8> Next;
  for (PHINode &Phi : L.getHeader()->phis())
    if (Phi.getType()->isIntOrPtrTy())
      Next.push_back(nextValue(Phi, L));
  return any_of(sliceOf(Next, L), [&](Instruction *I) {
    return isa<PHINode>(I) && T.Blocks.contains(I->getParent());
  });
}

static Value *selectIncoming(const Tail &T, PHINode &Phi) {
  return PathSelector::select(T, [&](BasicBlock *From, BasicBlock *To) {
    return To == Phi.getParent() ? Phi.getIncomingValueForBlock(From) : nullptr;
  });
}

static void moveIntoHead(const Tail &T, const Loop &L) {
  bool SpeculatesLatch = exitsBeforeLatch(T, L);
  Instruction *End = T.Head->getTerminator();
  for (BasicBlock *BB : T.Blocks) {
    for (PHINode &Phi : make_early_inc_range(BB->phis())) {
      Phi.replaceAllUsesWith(selectIncoming(T, Phi));
      Phi.eraseFromParent();
    }
    if (BB != L.getLoopLatch() || SpeculatesLatch)
      hoistAllInstructionsInto(T.Head, End, BB);
    else
      T.Head->splice(End->getIterator(), BB, BB->begin(), BB->getTerminator()->getIterator());
  }
}

/// Ends the head in the one branch that stands for all those of the tail.
static void branchFromHead(const Tail &T, const Loop &L) {
  BranchInst *Branch;
  if (T.Exit) {
    Value *Leaves = PathSelector::select(T, [&](BasicBlock *, BasicBlock *To) -> Value * {
      return T.Blocks.contains(To) ? nullptr : ConstantInt::getBool(To->getContext(), To == T.Exit);
    });
    for (PHINode &Phi : T.Exit->phis()) {
      Value *Merged = selectIncoming(T, Phi);
      Phi.removeIncomingValueIf(
          [&](unsigned I) { return is_contained(T.withHead(), Phi.getIncomingBlock(I)); },
          /*DeletePHIIfEmpty=*/false);
      Phi.addIncoming(Merged, T.Head);
    }
    Branch = BranchInst::Create(T.Exit, L.getHeader(), Leaves);
  } else {
    Branch = BranchInst::Create(L.getHeader());
  }
  BasicBlock *Latch = T.Blocks.back();
  Branch->copyMetadata(*Latch->getTerminator(), {LLVMContext::MD_loop, LLVMContext::MD_dbg});
  L.getHeader()->replacePhiUsesWith(Latch, T.Head);
  ReplaceInstWithInst(T.Head->getTerminator(), Branch);
}

/// The head takes over what the blocks after it have dominated.
static void eraseBlocks(const Tail &T, LoopAnalyses &A) {
  for (BasicBlock *BB : T.Blocks) {
    for (DomTreeNode *Child : to_vector(A.DT[BB]->children()))
      A.DT.changeImmediateDominator(Child, A.DT[T.Head]);
    A.DT.eraseNode(BB);
    A.LI.removeBlock(BB);
    BB->dropAllReferences();
  }
  for (BasicBlock *BB : T.Blocks)
    BB->eraseFromParent();
}

bool flattenCarries(Loop &L, LoopAnalyses &A) {
  std::optional<Tail> T = findTail(L, A);
  if (!T || (!exitsBeforeLatch(*T, L) && !decidesAnIndex(*T, L)))
    return false;
  forgetNest(L, A.SE);
  moveIntoHead(*T, L);
  branchFromHead(*T, L);
  eraseBlocks(*T, A);
  dedicateExits(L, A);
  return true;
}

} // namespace kinase
