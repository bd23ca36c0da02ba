#include "Reverse/Mirror.h"

#include "Support/Functions.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace kinase {

namespace {
class MirrorBuilder {
public:
  MirrorBuilder(Sweeps &S, const DominatorTree &Dominators, IRBuilderBase &B,
                MirrorContents &Contents)
      : S(S), Dominators(Dominators), B(B), Contents(Contents) {}
  void run(const BlockSet &Live);

private:
  BasicBlock *createBlock(BasicBlock *Context, const Twine &Name);
  BasicBlock *lastReversed(BasicBlock *Block) const;
  BasicBlock *createEdge(BasicBlock &From, BasicBlock &To);
  BasicBlock *createGate(const ReverseLoop &Reversed, const Loop &L, BasicBlock &Exit,
                         BasicBlock *Entry);
  void enterLoops(BasicBlock &From, BasicBlock &Exit);
  BasicBlock *skipEmpty(BasicBlock *Block) const;
  BranchInst *findFork(BasicBlock &Join, ArrayRef<BasicBlock *> From) const;
  void branchBack(BasicBlock &Join, ArrayRef<BasicBlock *> From, ArrayRef<BasicBlock *> Edges);
  void reverse(BasicBlock &Block);

  Sweeps &S;
  const DominatorTree &Dominators;
  IRBuilderBase &B;
  MirrorContents &Contents;
  DenseMap<const BasicBlock *, BasicBlock *> Reverses;
  /// For a reverse block that only leads on, where it leads.
  DenseMap<BasicBlock *, BasicBlock *> Shortcuts;
};
} // namespace

BasicBlock *MirrorBuilder::createBlock(BasicBlock *Context, const Twine &Name) {
  BasicBlock *Block = BasicBlock::Create(B.getContext(), Name, &S.Reverse);
  S.Context[Block] = Context;
  return Block;
}

/// The block itself, or the one before the loops around it that are skipped.
BasicBlock *MirrorBuilder::lastReversed(BasicBlock *Block) const {
  for (const Loop *L = S.Loops.getLoopFor(Block); L && !S.ReverseLoops.contains(L);
       L = L->getParentLoop())
    Block = L->getLoopPreheader();
  return Block;
}

/// Starts the counters of the loops that the edge leaves, from the outside in.
void MirrorBuilder::enterLoops(BasicBlock &From, BasicBlock &Exit) {
  SmallVector<const Loop *, 2> Left;
  for (const Loop *L = S.Loops.getLoopFor(&From); L && !L->contains(&Exit); L = L->getParentLoop())
    if (S.ReverseLoops.contains(L))
      Left.push_back(L);
  for (const Loop *L : llvm::reverse(Left)) {
    ReverseLoop &Reversed = S.ReverseLoops[L];
    Value *Last = S.Counts.lastOf(L);
    B.CreateStore(Reversed.Upward ? B.getInt64(0)
                  : Last          ? Last
                                  : createExitValue(S.Counts.counterOf(L), &Exit),
                  Reversed.Counter);
    Reversed.IsNatural = Reversed.Entries.empty() && &From == L->getLoopLatch();
    Reversed.Entries.push_back({&Exit, B.GetInsertBlock()});
  }
}

BasicBlock *MirrorBuilder::skipEmpty(BasicBlock *Block) const {
  BasicBlock *Further = Shortcuts.lookup(Block);
  return Further ? Further : Block;
}

/// Skips a loop whose results all have an adjoint of zero, and so leave none behind.
BasicBlock *MirrorBuilder::createGate(const ReverseLoop &Reversed, const Loop &L, BasicBlock &Exit,
                                      BasicBlock *Entry) {
  BasicBlock *Gate = createBlock(&Exit, "gate"),
             *Past = skipEmpty(Reverses.lookup(L.getLoopPreheader()));
  B.SetInsertPoint(Gate);
  B.CreateCondBr(Reversed.Gate, Reversed.Opens ? Entry : Past, Reversed.Opens ? Past : Entry);
  return Gate;
}

BasicBlock *MirrorBuilder::createEdge(BasicBlock &From, BasicBlock &To) {
  BasicBlock *Edge = createBlock(&To, "");
  B.SetInsertPoint(Edge);
  const Loop *Left = S.Loops.getLoopFor(&From);
  const ReverseLoop Gated =
      Left && !Left->contains(&To) ? S.ReverseLoops.lookup(Left) : ReverseLoop();
  Contents.reverseEdge(From, To);
  enterLoops(From, To);
  if (const Loop *L = S.Loops.getLoopFor(&To); L && L->getHeader() == &To && L->contains(&From)) {
    ReverseLoop &Reversed = S.ReverseLoops[L];
    // The step stands before the test, so that the edge ends up empty.
    IRBuilder<> Before(Reverses.lookup(&To));
    Value *Current = Before.CreateLoad(B.getInt64Ty(), Reversed.Counter);
    B.CreateStore(Before.CreateNSWAdd(Current, B.getInt64(Reversed.Upward ? 1 : -1)),
                  Reversed.Counter);
    Reversed.Back = Edge;
  }
  BasicBlock *Target = skipEmpty(Reverses.lookup(lastReversed(&From)));
  if (!Edge->empty()) {
    B.CreateBr(Target);
    return Gated.Gate ? createGate(Gated, *Left, To, Edge) : Edge;
  }
  S.Context.erase(Edge);
  Edge->eraseFromParent();
  return Target;
}

/// The branch whose first successor leads only to the first predecessor and whose second only to
/// the second, or the other way round.
BranchInst *MirrorBuilder::findFork(BasicBlock &Join, ArrayRef<BasicBlock *> From) const {
  BasicBlock *Above = Dominators[&Join]->getIDom()->getBlock();
  auto *Fork = dyn_cast<BranchInst>(Above->getTerminator());
  if (!Fork || !Fork->isConditional() || S.Loops.getLoopFor(Above) != S.Loops.getLoopFor(&Join))
    return nullptr;
  auto Leads = [&](unsigned Side, BasicBlock *Predecessor) {
    return Predecessor == Above
               ? Fork->getSuccessor(Side) == &Join
               : Dominators.dominates({Above, Fork->getSuccessor(Side)}, Predecessor);
  };
  return Leads(0, From[0]) && Leads(1, From[1]) ? Fork : nullptr;
}

void MirrorBuilder::branchBack(BasicBlock &Join, ArrayRef<BasicBlock *> From,
                               ArrayRef<BasicBlock *> Edges) {
  if (const Loop *L = S.Loops.getLoopFor(&Join); L && L->getHeader() == &Join) {
    bool LatchFirst = L->contains(From[0]);
    Value *Current = B.CreateLoad(B.getInt64Ty(), S.ReverseLoops[L].Counter);
    Value *More = S.ReverseLoops[L].Upward ? B.CreateICmpNE(Current, S.Counts.lastOf(L))
                                           : B.CreateICmpSGT(Current, B.getInt64(0));
    B.CreateCondBr(More, Edges[!LatchFirst], Edges[LatchFirst]);
    return;
  }
  for (bool Swapped : {false, true})
    if (BranchInst *Fork =
            From.size() == 2 ? findFork(Join, {From[Swapped], From[!Swapped]}) : nullptr) {
      B.CreateCondBr(Fork->getCondition(), Edges[Swapped], Edges[!Swapped]);
      return;
    }
  IntegerType *Ty = From.size() <= 256 ? B.getInt8Ty() : B.getInt32Ty();
  PHINode *Path = PHINode::Create(Ty, From.size(), "path", Join.begin());
  SwitchInst *Choice = B.CreateSwitch(Path, Edges.front());
  DenseMap<BasicBlock *, ConstantInt *> Numbers;
  for (auto [Index, Predecessor] : enumerate(From)) {
    Numbers[Predecessor] = ConstantInt::get(Ty, Index);
    if (Index != 0)
      Choice->addCase(Numbers[Predecessor], Edges[Index]);
  }
  for (BasicBlock *Predecessor : predecessors(&Join))
    Path->addIncoming(Numbers[Predecessor], Predecessor);
}

void MirrorBuilder::reverse(BasicBlock &Block) {
  BasicBlock *Reverse = Reverses.lookup(&Block);
  B.SetInsertPoint(Reverse);
  Contents.reverseBlock(Block);
  if (Block.isEntryBlock())
    return Contents.finish();
  SmallSetVector<BasicBlock *, 2> From(pred_begin(&Block), pred_end(&Block));
  SmallVector<BasicBlock *, 2> Edges;
  for (BasicBlock *Predecessor : From)
    Edges.push_back(createEdge(*Predecessor, Block));
  B.SetInsertPoint(Reverse);
  if (!all_equal(Edges))
    return branchBack(Block, From.getArrayRef(), Edges);
  if (Reverse->empty())
    Shortcuts[Reverse] = Edges.front();
  B.CreateBr(Edges.front());
}

void MirrorBuilder::run(const BlockSet &Live) {
  BasicBlock *Return = findReturn(S.Forward)->getParent();
  B.SetInsertPoint(createBlock(Return, "reverse"));
  for (auto &Entry : S.ReverseLoops)
    Entry.second.Counter = B.CreateAlloca(B.getInt64Ty(), nullptr, "iteration");
  SmallVector<BasicBlock *> Order;
  for (BasicBlock *Block : post_order(&S.Forward))
    if (Live.contains(Block) && lastReversed(Block) == Block) {
      Order.push_back(Block);
      Reverses[Block] = createBlock(Block, Block->hasName() ? Block->getName() + ".reverse" : "");
    }
  B.CreateBr(Reverses.lookup(Return));
  // In forward order, so that each block knows which of its predecessors' reverses are empty.
  for (BasicBlock *Block : llvm::reverse(Order))
    reverse(*Block);
}

void buildMirror(Sweeps &S, const BlockSet &Live, const DominatorTree &Dominators, IRBuilderBase &B,
                 MirrorContents &Contents) {
  MirrorBuilder(S, Dominators, B, Contents).run(Live);
}

} // namespace kinase
