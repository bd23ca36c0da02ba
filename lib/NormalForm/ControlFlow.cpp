#include "NormalForm/ControlFlow.h"

#include "NormalForm/Aggregates.h"
#include "NormalForm/Routes.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/UnifyFunctionExitNodes.h"

using namespace llvm;

namespace kinase {

static void isolateNormalDestinations(Function &F) {
  for (InvokeInst *Invoke : terminatorsOf<InvokeInst>(F)) {
    if (!Invoke->getNormalDest()->getSinglePredecessor())
      SplitCriticalEdge(Invoke, 0);
    FoldSingleEntryPHINodes(Invoke->getNormalDest());
  }
}

/// Gives each invoke a landing pad of its own, so that no unwind edge enters a cycle.
static void isolateLandingPads(Function &F) {
  for (InvokeInst *Invoke : terminatorsOf<InvokeInst>(F)) {
    SmallVector<BasicBlock *, 2> Pads;
    if (!Invoke->getUnwindDest()->getSinglePredecessor())
      SplitLandingPadPredecessors(Invoke->getUnwindDest(), Invoke->getParent(), "", "", Pads);
  }
}

/// Lists a cycle that has several entries, and those that lie directly in listed ones.
static void collectIrreducible(const Cycle &C, SmallVectorImpl<const Cycle *> &Nest) {
  if (C.isReducible())
    return;
  Nest.push_back(&C);
  for (const Cycle *Child : C.children())
    collectIrreducible(*Child, Nest);
}

/// Turns a nest of irreducible cycles into one loop, whose header is a switch. The ways into the
/// nest pass it, and so do the back edges. LLVM's FixIrreducible gives each cycle a loop of its own
/// with a phi for each entry, which is quadratic.
static void giveOneHeader(const Cycle &Outermost) {
  SmallVector<const Cycle *> Nest;
  collectIrreducible(Outermost, Nest);
  SmallSetVector<BasicBlock *, 8> Targets(Outermost.getEntries().begin(),
                                          Outermost.getEntries().end());
  DenseMap<const BasicBlock *, const Cycle *> Headed;
  for (const Cycle *C : Nest) {
    Targets.insert(C->getHeader());
    Headed[C->getHeader()] = C;
  }
  Function &F = *Targets.front()->getParent();
  auto *Header = BasicBlock::Create(F.getContext(), "irreducible", &F, Targets.front());
  Routes Ways(Targets.getArrayRef());
  for (auto [Label, Target] : enumerate(Targets)) {
    const Cycle *Own = Headed.lookup(Target);
    Ways.divert(Label, [&](BasicBlock *From) {
      return !Outermost.contains(From) || (Own && Own->contains(From)) ? Header : nullptr;
    });
  }
  Ways.dispatch(*Header, 0, Targets.size());
  Ways.finish(F.getEntryBlock());
}

/// The first irreducible cycle from the outside in, unless `asm goto` is in the way.
template <class Range> static const Cycle *findIrreducible(Range &&Cycles) {
  auto IsPlain = [](BasicBlock *Block) {
    return all_of(predecessors(Block), [](BasicBlock *From) { return hasPlainEdges(*From); });
  };
  for (const Cycle *C : Cycles) {
    if (!C->isReducible() && all_of(C->blocks(), IsPlain))
      return C;
    if (const Cycle *Inner = findIrreducible(C->children()))
      return Inner;
  }
  return nullptr;
}

static void makeReducible(Function &F) {
  isolateLandingPads(F);
  for (CycleInfo Cycles;; Cycles.clear()) {
    Cycles.compute(F);
    const Cycle *Next = findIrreducible(Cycles.toplevel_cycles());
    if (!Next)
      return;
    giveOneHeader(*Next);
  }
}

void normalizeControlFlow(Function &F, FunctionAnalysisManager &Analyses) {
  EliminateUnreachableBlocks(F);
  isolateNormalDestinations(F);
  Analyses.invalidate(F, PreservedAnalyses::none());
  ReversePostOrderTraversal<Function *> Order(&F);
  if (containsIrreducibleCFG<BasicBlock *>(Order, Analyses.getResult<LoopAnalysis>(F)))
    makeReducible(F);
  UnifyFunctionExitNodesPass().run(F, Analyses);
  EliminateUnreachableBlocks(F);
  Analyses.invalidate(F, PreservedAnalyses::none());
}

void giveFinalShape(Function &F, FunctionAnalysisManager &Analyses) {
  normalizeControlFlow(F, Analyses);
  splitAggregates(F);
  closeLoops(F, Analyses);
}

/// Makes every exception that leaves `F` do so through a `resume`.
static void interceptExceptions(Function &F, Type *ExceptionTy) {
  SmallVector<CallInst *> Throwing;
  for (Instruction &I : instructions(F)) {
    if (auto *Pad = dyn_cast<LandingPadInst>(&I))
      Pad->setCleanup(true);
    if (auto *Call = dyn_cast<CallInst>(&I))
      if (!Call->doesNotThrow() && !isa<IntrinsicInst>(Call) && !Call->isInlineAsm())
        Throwing.push_back(Call);
  }
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "unwind", &F));
  LandingPadInst *Pad = B.CreateLandingPad(ExceptionTy, 0);
  Pad->setCleanup(true);
  B.CreateResume(Pad);
  for (CallInst *Call : reverse(Throwing))
    changeToInvokeAndSplitBasicBlock(Call, Pad->getParent());
}

void makeCatchable(Function &F, Constant *Personality) {
  LLVMContext &Context = F.getContext();
  marks::Catchable.set(F);
  F.removeFnAttr(Attribute::NoReturn);
  if (!F.hasPersonalityFn())
    F.setPersonalityFn(Personality);
  Type *ExceptionTy = StructType::get(PointerType::getUnqual(Context), Type::getInt32Ty(Context));
  interceptExceptions(F, ExceptionTy);

  SmallVector<Instruction *> Exits;
  append_range(Exits, terminatorsOf<ResumeInst>(F));
  append_range(Exits, terminatorsOf<ReturnInst>(F));
  auto *Exit = BasicBlock::Create(Context, "exit", &F);
  IRBuilder<> B(Exit);
  PHINode *Throws = B.CreatePHI(B.getInt1Ty(), Exits.size());
  PHINode *Exception = B.CreatePHI(ExceptionTy, Exits.size());
  PHINode *Result = F.getReturnType()->isVoidTy() ? nullptr : B.CreatePHI(F.getReturnType(), 2);
  for (Instruction *Old : Exits) {
    bool Resumes = isa<ResumeInst>(Old);
    BasicBlock *From = Old->getParent();
    Throws->addIncoming(B.getInt1(Resumes), From);
    Exception->addIncoming(Resumes ? Old->getOperand(0) : PoisonValue::get(ExceptionTy), From);
    if (Result)
      Result->addIncoming(Resumes ? PoisonValue::get(Result->getType()) : Old->getOperand(0), From);
    ReplaceInstWithInst(Old, BranchInst::Create(Exit));
  }
  auto *Resume = BasicBlock::Create(Context, "resume", &F);
  auto *Return = BasicBlock::Create(Context, "return", &F);
  B.CreateCondBr(Throws, Resume, Return);
  ResumeInst::Create(Exception, Resume);
  ReturnInst::Create(Context, Result, Return);
}

bool isCaught(const CallBase &Call, const BlockSet &Live) {
  const auto *Invoke = dyn_cast<InvokeInst>(&Call);
  return Invoke && Live.contains(Invoke->getUnwindDest());
}

} // namespace kinase
