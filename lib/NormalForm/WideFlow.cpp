// 1. The body of a loop, or the function, is put in topological order, with each inner loop as one
//    *node*. A *passage* is a sequence of nodes that may move.
// 2. A passage that is very long, or that many edges enter or leave, is cut into regions.
// 3. An edge into or out of a region becomes a label (see Routes.h). A region starts with a switch
//    on the label, and after it come tests for the regions that follow:
//
//        region0;  if (label < end1) region1;  if (label < end2) region2;  switch (label) ...
//
//    So what stays behind grows with the number of regions, and not with that of the edges between
//    them. The tests start at the first region that can be meant; the cases of a switch meet none.
#include "NormalForm/WideFlow.h"

#include "NormalForm/Routes.h"
#include "Support/Calls.h"
#include "Support/Compat.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace kinase {

/// Weights count instructions. An edge costs LLVM about as much as several of them.
static constexpr size_t EdgeWeight = 6, RegionWeight = 400, HeaviestLoop = 1600;
/// The most that a passage may have and stay whole. A switch on a byte does, as a call would slow
/// down each case. Exits beyond one for each entry cost more: the reverse sweep has them as entries
/// into the middle of a chain.
static constexpr size_t HeaviestPassage = 12000, MostEntries = 257, MostFurtherExits = 100;

using BlockList = SmallVector<BasicBlock *>;

namespace {
struct Passage {
  /// The header of its loop, or the function's entry.
  BasicBlock *Start;
  SmallVector<BlockList> Regions;
};

class PassageFinder {
public:
  PassageFinder(Function &F, function_ref<bool(const Instruction &)> MustStay);

  SmallVector<Passage> Passages;

private:
  BasicBlock *nodeOf(BasicBlock *Block, const Loop *Scope) const;
  BlockList blocksOf(BasicBlock *Node, const Loop *Scope) const;
  BlockList order(BasicBlock *Start, const Loop *Scope) const;
  bool canMove(const BasicBlock *Block) const;
  void addLeavingBlocks(BlockList &Blocks, const Loop *Scope);
  void search(BasicBlock *Start, const Loop *Scope);

  function_ref<bool(const Instruction &)> MustStay;
  DominatorTree Dominators;
  LoopInfo Loops;
  SmallPtrSet<const BasicBlock *, 32> Taken;
};
} // namespace

PassageFinder::PassageFinder(Function &F, function_ref<bool(const Instruction &)> MustStay)
    : MustStay(MustStay), Dominators(F), Loops(Dominators) {
  Dominators.updateDFSNumbers();
  search(&F.getEntryBlock(), nullptr);
}

/// A node goes by its first block. Null outside the scope.
BasicBlock *PassageFinder::nodeOf(BasicBlock *Block, const Loop *Scope) const {
  if (Scope && !Scope->contains(Block))
    return nullptr;
  for (const Loop *L = Loops.getLoopFor(Block); L != Scope; L = L->getParentLoop())
    Block = L->getHeader();
  return Block;
}

BlockList PassageFinder::blocksOf(BasicBlock *Node, const Loop *Scope) const {
  const Loop *L = Loops.getLoopFor(Node);
  return L == Scope ? BlockList{Node} : BlockList(L->getBlocks());
}

/// Goes depth first, and down the shorter way first, so that a value is used near its definition.
BlockList PassageFinder::order(BasicBlock *Start, const Loop *Scope) const {
  auto ForEachEdge = [&](BasicBlock *Node, function_ref<void(BasicBlock *)> Visit) {
    for (BasicBlock *Block : blocksOf(Node, Scope))
      for (BasicBlock *Successor : successors(Block))
        if (BasicBlock *To = nodeOf(Successor, Scope); To && To != Node && To != Start)
          Visit(To);
  };
  DenseMap<BasicBlock *, unsigned> Awaited;
  for (BlockList Stack = {Start}; !Stack.empty();)
    ForEachEdge(Stack.pop_back_val(), [&](BasicBlock *To) {
      if (Awaited[To]++ == 0)
        Stack.push_back(To);
    });
  auto SizeBelow = [&](BasicBlock *Block) {
    return Dominators[Block]->getDFSNumOut() - Dominators[Block]->getDFSNumIn();
  };
  BlockList Order;
  for (BlockList Ready = {Start}; !Ready.empty();) {
    size_t Older = Ready.size() - 1;
    ForEachEdge(Order.emplace_back(Ready.pop_back_val()), [&](BasicBlock *To) {
      if (--Awaited[To] == 0)
        Ready.push_back(To);
    });
    llvm::sort(Ready.begin() + Older, Ready.end(),
               [&](BasicBlock *A, BasicBlock *B) { return SizeBelow(A) > SizeBelow(B); });
  }
  return Order;
}

bool PassageFinder::canMove(const BasicBlock *Block) const {
  auto IsBound = [&](const Instruction &I) {
    return MustStay(I) || I.isEHPad() || isa<InvokeInst>(I) || isConvergent(I);
  };
  return hasPlainEdges(*Block) && none_of(*Block, IsBound) &&
         all_of(predecessors(Block), [](const BasicBlock *From) { return hasPlainEdges(*From); });
}

/// Takes along the last steps before a `return` or a `break`, which lie outside the loop. Left
/// behind, each would need its own results of the region.
void PassageFinder::addLeavingBlocks(BlockList &Blocks, const Loop *Scope) {
  for (BasicBlock *Successor : successors(Blocks.front()))
    if (Scope && !Scope->contains(Successor) && Successor->getSinglePredecessor() &&
        Dominators[Successor]->isLeaf() && canMove(Successor))
      Blocks.push_back(Successor);
}

static size_t weightOf(ArrayRef<BasicBlock *> Blocks) {
  size_t Weight = 0;
  for (const BasicBlock *Block : Blocks)
    Weight += Block->size() + EdgeWeight * succ_size(Block);
  return Weight;
}

static bool isWorthCutting(const Passage &P) {
  SmallPtrSet<const BasicBlock *, 32> Inside;
  for (const BlockList &Region : P.Regions)
    insertAll(Inside, Region);
  auto IsOutside = [&](const BasicBlock *Block) { return !Inside.contains(Block); };
  size_t Weight = 0, Entering = 0, Leaving = 0;
  for (const BlockList &Region : P.Regions) {
    Weight += weightOf(Region);
    for (BasicBlock *Block : Region) {
      Entering += any_of(predecessors(Block), IsOutside);
      Leaving += any_of(successors(Block), IsOutside);
    }
  }
  return P.Regions.size() > 1 && Leaving > 0 &&
         (Weight > HeaviestPassage || Entering > MostEntries ||
          Leaving > Entering + MostFurtherExits);
}

void PassageFinder::search(BasicBlock *Start, const Loop *Scope) {
  Passage Current = {Start, {}};
  size_t Weight = 0;
  auto EndPassage = [&] {
    if (isWorthCutting(Current)) {
      for (const BlockList &Region : Current.Regions)
        insertAll(Taken, Region);
      Passages.push_back(Current);
    }
    Current.Regions.clear();
  };
  const BasicBlock *Latch = Scope ? Scope->getLoopLatch() : nullptr;
  for (BasicBlock *Node : order(Start, Scope)) {
    BlockList Blocks = blocksOf(Node, Scope);
    const Loop *Own = Loops.getLoopFor(Node);
    if (Node == Start || Node == Latch || Taken.contains(Node) ||
        (Own != Scope && weightOf(Blocks) > HeaviestLoop) ||
        !all_of(Blocks, [&](BasicBlock *Block) { return canMove(Block); })) {
      EndPassage();
      if (Own != Scope)
        search(Node, Own);
      continue;
    }
    if (Own == Scope)
      addLeavingBlocks(Blocks, Scope);
    if (Current.Regions.empty() || Weight >= RegionWeight) {
      Current.Regions.emplace_back();
      Weight = 0;
    }
    append_range(Current.Regions.back(), Blocks);
    Weight += weightOf(Blocks);
  }
  EndPassage();
}

namespace {
/// Gives each region of a passage one entry and one exit. What lies outside the passage counts as
/// one more region, the last.
class PassageRouter {
public:
  explicit PassageRouter(Passage &P);
  void run();

private:
  /// The first two and the last stand outside the region.
  struct Frame {
    BasicBlock *Test, *Door, *Entry, *Exit, *After;
    /// The first region that an edge leads to from this one.
    size_t Next;
  };

  size_t regionOf(const BasicBlock *Block) const;
  void findTargets();
  void divertEdgesInto(size_t Region, Routes &Ways);
  void join(size_t Region, Routes &Ways);

  Passage &P;
  size_t Outside;
  DenseMap<const BasicBlock *, size_t> RegionOf;
  /// The blocks that are entered from another region, in the order of their own.
  SmallSetVector<BasicBlock *, 32> Targets;
  SmallVector<unsigned> FirstLabels;
  SmallVector<Frame> Frames;
};
} // namespace

PassageRouter::PassageRouter(Passage &P) : P(P), Outside(P.Regions.size()) {
  for (auto [Index, Region] : enumerate(P.Regions))
    for (BasicBlock *Block : Region)
      RegionOf[Block] = Index;
}

size_t PassageRouter::regionOf(const BasicBlock *Block) const {
  auto Found = RegionOf.find(Block);
  return Found == RegionOf.end() ? Outside : Found->second;
}

void PassageRouter::findTargets() {
  for (const BlockList &Region : P.Regions) {
    FirstLabels.push_back(Targets.size());
    for (BasicBlock *Block : Region)
      if (any_of(predecessors(Block),
                 [&](BasicBlock *From) { return regionOf(From) != regionOf(Block); }))
        Targets.insert(Block);
  }
  FirstLabels.push_back(Targets.size());
  for (const BlockList &Region : P.Regions)
    for (BasicBlock *Block : Region)
      for (BasicBlock *To : successors(Block))
        if (regionOf(To) == Outside)
          Targets.insert(To);
  FirstLabels.push_back(Targets.size());
}

void PassageRouter::divertEdgesInto(size_t Region, Routes &Ways) {
  auto Via = [&](BasicBlock *From) -> BasicBlock * {
    size_t Source = regionOf(From);
    if (Source == Region)
      return nullptr;
    return Source == Outside ? Frames[Region].Door : Frames[Source].Exit;
  };
  for (unsigned Label : seq(FirstLabels[Region], FirstLabels[Region + 1]))
    for (auto [From, Detour] : Ways.divert(Label, Via))
      if (size_t Source = regionOf(From); Source != Outside) {
        P.Regions[Source].push_back(Detour);
        Frames[Source].Next = std::min(Frames[Source].Next, Region);
      }
}

void PassageRouter::join(size_t Region, Routes &Ways) {
  const Frame &Own = Frames[Region];
  unsigned End = FirstLabels[Region + 1];
  IRBuilder<> B(Own.Test);
  B.CreateCondBr(B.CreateICmpULT(Ways.label(B), B.getInt32(End)), Own.Door,
                 Frames[Region + 1].Test);
  BranchInst::Create(Own.Entry, Own.Door);
  BranchInst::Create(Own.After, Own.Exit);
  BranchInst::Create(Frames[Own.Next].Test, Own.After);
  BlockList &Blocks = P.Regions[Region];
  Blocks.insert(Blocks.begin(), Own.Entry);
  append_range(Blocks, Ways.dispatch(*Own.Entry, FirstLabels[Region], End));
  if (!pred_empty(Own.Exit))
    Blocks.push_back(Own.Exit);
}

void PassageRouter::run() {
  findTargets();
  Routes Ways(Targets.getArrayRef());
  auto Create = [&] { return BasicBlock::Create(P.Start->getContext(), "", P.Start->getParent()); };
  while (Frames.size() < Outside)
    Frames.push_back({Create(), Create(), Create(), Create(), Create(), Outside});
  Frames.push_back({Create(), nullptr, nullptr, nullptr, nullptr, Outside});
  for (size_t Region : seq(Outside + 1))
    divertEdgesInto(Region, Ways);
  for (size_t Region : seq(Outside))
    join(Region, Ways);
  Ways.dispatch(*Frames.back().Test, FirstLabels[Outside], Targets.size());
  Ways.finish(*P.Start);
}

SmallVector<BlockList> narrowWideFlow(Function &F,
                                      function_ref<bool(const Instruction &)> MustStay) {
  SmallVector<BlockList> Regions;
  if (F.size() <= MostFurtherExits && F.getInstructionCount() <= HeaviestPassage)
    return Regions;
  for (Passage &P : PassageFinder(F, MustStay).Passages) {
    PassageRouter(P).run();
    append_range(Regions, P.Regions);
  }
  return Regions;
}

} // namespace kinase
