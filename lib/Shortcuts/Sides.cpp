#include "Shortcuts/Sides.h"

#include "llvm/ADT/PostOrderIterator.h"

using namespace llvm;

namespace kinase::shortcuts {

namespace {
/// The control flow of one iteration of a loop, or of a whole function.
struct Iteration {
  const Loop *L;
  /// Whether a way counts that ends by throwing or by stopping the program.
  bool MayThrow = false;

  bool isEnd(const BasicBlock &Block) const {
    if (MayThrow &&
        none_of(successors(&Block), [&](const BasicBlock *Next) { return stays(*Next); }))
      return true;
    return L ? L->isLoopLatch(&Block) : isa<ReturnInst>(Block.getTerminator());
  }
  bool stays(const BasicBlock &Next) const {
    return !Next.isEHPad() && (!L || (L->contains(&Next) && &Next != L->getHeader()));
  }
  auto successorsOf(BasicBlock &Block) const {
    return make_filter_range(successors(&Block), [this](BasicBlock *Next) { return stays(*Next); });
  }
  SmallVector<BasicBlock *> findPath(BasicBlock &Start) const;
};
} // namespace

/// Some path from the block to the end, or nothing.
SmallVector<BasicBlock *> Iteration::findPath(BasicBlock &Start) const {
  SmallVector<BasicBlock *> Path = {&Start};
  SmallPtrSet<BasicBlock *, 16> Seen = {&Start};
  while (!Path.empty() && !isEnd(*Path.back())) {
    auto Choices = successorsOf(*Path.back());
    auto Next = find_if(Choices, [&](BasicBlock *Block) { return Seen.insert(Block).second; });
    if (Next == Choices.end())
      Path.pop_back();
    else
      Path.push_back(*Next);
  }
  return Path;
}

/// The join lies on any path from one successor. It is the first block there that nothing before it
/// has a way round.
BasicBlock *findJoin(BranchInst &Branch, const LoopInfo &Loops) {
  Iteration Flow = {Loops[Branch.getParent()]};
  if (Branch.getSuccessor(0) == Branch.getSuccessor(1) ||
      range_size(Flow.successorsOf(*Branch.getParent())) != 2)
    return nullptr;
  Flow.MayThrow = Flow.findPath(*Branch.getParent()).empty();
  SmallVector<BasicBlock *> Path = Flow.findPath(*Branch.getSuccessor(0));
  DenseMap<BasicBlock *, size_t> Places;
  for (auto [Place, Block] : enumerate(Path))
    Places[Block] = Place;
  std::optional<size_t> Farthest;
  SmallPtrSet<BasicBlock *, 16> Seen;
  auto Explore = [&](SmallVector<BasicBlock *> Waiting) {
    while (!Waiting.empty())
      if (BasicBlock *Block = Waiting.pop_back_val(); Places.contains(Block))
        Farthest = std::max(Farthest.value_or(0), Places[Block]);
      else if (Seen.insert(Block).second)
        append_range(Waiting, Flow.successorsOf(*Block));
  };
  Explore({Branch.getSuccessor(1)});
  if (!Farthest)
    return nullptr;
  for (size_t Place = 0; Place < *Farthest; Place++)
    Explore(to_vector<6>(Flow.successorsOf(*Path[Place])));
  return Path[*Farthest];
}

std::optional<Region> findRegion(BasicBlock &Entry, BasicBlock *Join, BlockTest Passes) {
  if (&Entry == Join)
    return Region();
  if (!Passes(Entry))
    return std::nullopt;
  SmallVector<BasicBlock *> PostOrder, Waiting;
  SmallPtrSet<BasicBlock *, 16> Seen = {Join, &Entry};
  SmallVector<std::pair<BasicBlock *, succ_iterator>> Stack = {{&Entry, succ_begin(&Entry)}};
  while (!Stack.empty()) {
    auto &[Block, Next] = Stack.back();
    if (Next == succ_end(Block))
      PostOrder.push_back(Stack.pop_back_val().first);
    else if (BasicBlock *Successor = *Next++; Seen.insert(Successor).second && Passes(*Successor))
      Stack.emplace_back(Successor, succ_begin(Successor));
  }

  SmallPtrSet<BasicBlock *, 16> Stranded(PostOrder.begin(), PostOrder.end());
  copy_if(PostOrder, std::back_inserter(Waiting), [&](BasicBlock *Block) {
    return Join ? is_contained(successors(Block), Join) : isa<ReturnInst>(Block->getTerminator());
  });
  while (!Waiting.empty())
    if (BasicBlock *Block = Waiting.pop_back_val(); Stranded.erase(Block))
      append_range(Waiting, predecessors(Block));
  erase_if(PostOrder, [&](BasicBlock *Block) { return Stranded.contains(Block); });
  return PostOrder.empty() ? std::nullopt
                           : std::optional(Region(PostOrder.rbegin(), PostOrder.rend()));
}

} // namespace kinase::shortcuts
