// The *spine* of a function is the blocks outside loops that every path to the return passes; that
// of a loop leads to its latch. A piece is all that lies between two blocks of a spine. Code that
// has no spine to speak of is left to WideFlow.h.
#include "NormalForm/Pieces.h"

#include "NormalForm/ControlFlow.h"
#include "NormalForm/WideFlow.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"

using namespace llvm;

namespace kinase {

static constexpr size_t PieceSize = 600, LongestUncut = 4 * PieceSize;

using Blocks = SmallVector<BasicBlock *>;

static void splitLongBlocks(Function &F) {
  for (BasicBlock *Block : Blocks(make_pointer_range(F))) {
    SmallVector<Instruction *> Starts;
    size_t Length = 0;
    for (Instruction &I : make_range(Block->getFirstNonPHIOrDbgOrAlloca(), Block->end()))
      if (++Length % PieceSize == 0 && !isa<ExtractValueInst>(I))
        Starts.push_back(&I);
    for (Instruction *Start : reverse(Starts))
      Block->splitBasicBlock(Start);
  }
}

static bool mustStay(const Instruction &I) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return isa<AllocaInst, ReturnInst, ResumeInst>(I) ||
         (Call &&
          is_contained({Intrinsic::stacksave, Intrinsic::stackrestore}, Call->getIntrinsicID()));
}

/// Adds the stretches of the spine that ends in `End`, or looks inside the loops that are too long.
static void findStretches(BasicBlock *End, const DominatorTree &Dominators, const LoopInfo &Loops,
                          SmallVectorImpl<Blocks> &Stretches) {
  const Loop *Scope = Loops.getLoopFor(End);
  Blocks Stretch;
  size_t Size = 0;
  DomTreeNode *Below = Dominators[End];
  for (DomTreeNode *Node = Below->getIDom(); Node && Node->getIDom(); Node = Node->getIDom()) {
    if (Scope && (!Scope->contains(Node->getBlock()) || Node->getBlock() == Scope->getHeader()))
      break;
    if (Loops.getLoopFor(Node->getBlock()) != Scope)
      continue;
    Blocks Step;
    size_t StepSize = 0;
    for (auto It = df_begin(Node); It != df_end(Node);) {
      if (*It == Below) {
        It.skipChildren();
        continue;
      }
      StepSize += Step.emplace_back((*It++)->getBlock())->size();
    }
    Below = Node;
    if (StepSize > LongestUncut ||
        any_of(Step, [](BasicBlock *Block) { return any_of(*Block, mustStay); })) {
      for (BasicBlock *Block : Step)
        if (const Loop *L = Loops.getLoopFor(Block);
            L && L->getParentLoop() == Scope && L->getLoopLatch() == Block)
          findStretches(Block, Dominators, Loops, Stretches);
      Stretch.clear();
      Size = 0;
      continue;
    }
    Stretch.insert(Stretch.begin(), Step.begin(), Step.end());
    if ((Size += StepSize) >= PieceSize) {
      Stretches.push_back(std::exchange(Stretch, {}));
      Size = 0;
    }
  }
}

/// Computes the address of a field or a fixed element again in each region that uses it. Handed on,
/// each would be a result of one piece, and a pointer of unknown origin to the next.
static void repeatFixedAddresses(Function &F, ArrayRef<Blocks> Regions) {
  DenseMap<const BasicBlock *, const Blocks *> RegionOf;
  for (const Blocks &Region : Regions)
    for (BasicBlock *Block : Region)
      RegionOf[Block] = &Region;
  // Users come first, so that the base of an address follows it.
  for (BasicBlock *Block : post_order(&F))
    for (Instruction &I : make_early_inc_range(reverse(*Block))) {
      auto *Address = dyn_cast<GetElementPtrInst>(&I);
      if (!Address || !Address->hasAllConstantIndices())
        continue;
      for (Use &U : make_early_inc_range(I.uses())) {
        auto &User = *cast<Instruction>(U.getUser());
        if (!isa<PHINode>(User) && RegionOf.lookup(User.getParent()) != RegionOf.lookup(Block))
          U.set(IRBuilder<>(&User).Insert(I.clone()));
      }
      if (I.use_empty())
        I.eraseFromParent();
    }
}

static void extract(Function &F, ArrayRef<Blocks> Regions, SmallVectorImpl<Function *> &Pieces) {
  if (Regions.empty())
    return;
  repeatFixedAddresses(F, Regions);
  CodeExtractorAnalysisCache Cache(F);
  for (const Blocks &Region : Regions)
    if (Function *Piece = CodeExtractor(Region).extractCodeRegion(Cache)) {
      keepOutOfLine(*Piece);
      marks::PrivateCopy.set(*Piece, Piece->getName());
      if (Piece->getSubprogram())
        Piece->getSubprogram()->replaceLinkageName(MDString::get(F.getContext(), sourceSymbol(F)));
      Pieces.push_back(Piece);
    }
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (I.isLifetimeStartOrEnd())
      I.eraseFromParent();
}

SmallVector<Function *> cutIntoPieces(Function &F) {
  SmallVector<Function *> Pieces;
  if (!findReturn(F))
    return Pieces;
  if (F.getInstructionCount() > LongestUncut) {
    splitLongBlocks(F);
    DominatorTree Dominators(F);
    SmallVector<Blocks> Stretches;
    findStretches(findReturn(F)->getParent(), Dominators, LoopInfo(Dominators), Stretches);
    extract(F, Stretches, Pieces);
  }
  extract(F, narrowWideFlow(F, mustStay), Pieces);
  return Pieces;
}

} // namespace kinase
