// Threads that return early.
//
// A thread that leaves a kernel counts as having arrived at all later barriers. One that returns
// from a differentiated function does not leave: it turns round, and would meet the others' forward
// barriers with its reverse ones. So where that may happen, every barrier becomes a vote on whether
// all threads have returned, and those that have keep voting until it carries:
//
//     f(...);                            // votes no at each barrier
//     while (!__syncthreads_and(true));
//
// The reverse sweep mirrors this loop like any other, which keeps the threads in step.
#include "NormalForm/ControlFlow.h"
#include "NormalForm/PrivateCopy.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Launch.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <set>

using namespace llvm;

namespace kinase::nvptx {

static bool isMirroredBlockBarrier(const Instruction &I) {
  return marks::Barrier.isOn(I) && isBlockBarrier(I);
}

static Function *bodyCalledBy(const Instruction &I) {
  Function *Callee = isa<CallBase>(I) ? cast<CallBase>(I).getCalledFunction() : nullptr;
  return Callee && isPrivateCopy(*Callee) ? Callee : nullptr;
}

/// Whether it may differ between the threads of a block even if its operands don't.
static bool isSourceOfDifference(const Instruction &I) {
  if (std::optional<Coordinate> C = coordinateOf(I))
    return C < Coordinate::BlockX;
  if (isa<CallBase>(I) && !isBlockBarrier(I))
    return !cast<CallBase>(I).doesNotAccessMemory() || bodyCalledBy(I) ||
           cast<CallBase>(I).isInlineAsm() ||
           cast<CallBase>(I).getCalledOperand()->getName().contains("lane") ||
           cast<CallBase>(I).getCalledOperand()->getName().contains("warpid");
  return isa<AllocaInst, AtomicRMWInst, AtomicCmpXchgInst>(I);
}

namespace {
/// The values of a function that may differ within a block, and the blocks that only some of its
/// threads may enter.
struct Differences {
  Differences(Function &F, const std::vector<bool> &Parameters);

  SmallSetVector<const Value *, 32> Varying;
  SmallPtrSet<const BasicBlock *, 16> Divided;
};
} // namespace

Differences::Differences(Function &F, const std::vector<bool> &Parameters) {
  PostDominatorTree Joins(F);
  BlockSet Live = findLiveBlocks(F);
  for (auto [Parameter, Differs] : zip(F.args(), Parameters))
    if (Differs)
      Varying.insert(&Parameter);
  for (const Instruction &I : instructions(F))
    if (isSourceOfDifference(I))
      Varying.insert(&I);
  for (size_t Next = 0; Next < Varying.size(); Next++) {
    for (const User *U : Varying[Next]->users())
      if (!isBlockBarrier(*cast<Instruction>(U)))
        Varying.insert(U);
    const auto *Fork = dyn_cast<Instruction>(Varying[Next]);
    if (!Fork || !Fork->isTerminator() ||
        count_if(successors(Fork), [&](const BasicBlock *To) { return Live.contains(To); }) < 2)
      continue;
    const BasicBlock *Join = Joins[Fork->getParent()]->getIDom()->getBlock();
    SmallSetVector<const BasicBlock *, 8> Between(succ_begin(Fork), succ_end(Fork));
    for (size_t Index = 0; Index < Between.size(); Index++) {
      const BasicBlock *Block = Between[Index];
      insertAll(Varying, make_pointer_range(Block->phis()));
      if (Block != Join) {
        Divided.insert(Block);
        insertAll(Between, successors(Block));
      }
    }
  }
}

static bool mayMissBarrier(Function &Root, bool ParametersDiffer) {
  using Context = std::pair<Function *, std::vector<bool>>;
  std::set<Context> Seen;
  SmallVector<Context> Waiting = {{&Root, std::vector(Root.arg_size(), ParametersDiffer)}};
  while (!Waiting.empty()) {
    Context Next = Waiting.pop_back_val();
    if (!Seen.insert(Next).second)
      continue;
    Differences Found(*Next.first, Next.second);
    for (Instruction &I : instructions(*Next.first)) {
      Function *Callee = bodyCalledBy(I);
      if (!(Callee ? reaches(*Callee, isMirroredBlockBarrier) : isMirroredBlockBarrier(I)))
        continue;
      if (Found.Divided.contains(I.getParent()))
        return true;
      if (Callee) {
        std::vector<bool> &Passed = Waiting.emplace_back(Callee, std::vector<bool>()).second;
        for (const Value *V : cast<CallBase>(I).args())
          Passed.push_back(Found.Varying.contains(V));
      }
    }
  }
  return false;
}

/// Whether an argument of a request plainly comes from the launch. The kernel may still keep its
/// parameters in locals.
static bool comesFromLaunch(const Value *V) {
  const auto *Load = dyn_cast<LoadInst>(V);
  if (!Load)
    return isa<Constant>(V) || (isa<Argument>(V) && isKernel(*cast<Argument>(V)->getParent()));
  const auto *Local = dyn_cast<AllocaInst>(Load->getPointerOperand());
  if (!Local)
    return isa<Constant>(Load->getPointerOperand());
  return all_of(Local->users(), [&](const User *U) {
    return isa<LoadInst>(U) || (isa<StoreInst>(U) && isa<Argument>(U->getOperand(0)) &&
                                comesFromLaunch(U->getOperand(0)));
  });
}

static CallInst *createVote(IRBuilderBase &B, bool HasReturned) {
  CallInst *Vote = callRuntime(B, "llvm.nvvm.barrier.cta.red.and.all", B.getInt1Ty(),
                               {B.getInt32(0), B.getInt1(HasReturned)});
  marks::Barrier.set(*Vote);
  return Vote;
}

/// Other requests share these copies, but to them a vote is as good a barrier.
static Error turnBarriersIntoVotes(Function &Root) {
  SmallSetVector<Function *, 8> Reached;
  Reached.insert(&Root);
  for (size_t Next = 0; Next < Reached.size(); Next++)
    for (Instruction &I : make_early_inc_range(instructions(*Reached[Next]))) {
      if (Function *Callee = bodyCalledBy(I))
        Reached.insert(Callee);
      if (!isMirroredBlockBarrier(I))
        continue;
      if (!I.use_empty())
        return refuse("threads may return before a barrier, and the function also counts or votes "
                      "at barriers, so reverse mode can't tell who has returned",
                      "let every thread of the block pass every barrier");
      IRBuilder<> B(&I);
      createVote(B, /*HasReturned=*/false);
      I.eraseFromParent();
    }
  return Error::success();
}

bool argumentsMayDiffer(const Function &F, const CallBase &Request) {
  return reaches(F, isMirroredBlockBarrier) && !all_of(Request.args(), comesFromLaunch);
}

Expected<Function *> keepThreadsInStep(Function &F, bool ArgumentsDiffer) {
  if (!findReturn(F) || !reaches(F, isMirroredBlockBarrier) || !mayMissBarrier(F, ArgumentsDiffer))
    return &F;
  if (Error E = turnBarriersIntoVotes(F))
    return E;
  ValueToValueMapTy Map;
  Function *Copy = CloneFunction(&F, Map);
  ReturnInst *Return = findReturn(*Copy);
  BasicBlock *Waiting = Return->getParent()->splitBasicBlock(Return, "returned");
  BasicBlock *Done = Waiting->splitBasicBlock(Return);
  Waiting->getTerminator()->eraseFromParent();
  IRBuilder<> B(Waiting);
  B.SetCurrentDebugLocation(Return->getDebugLoc());
  B.CreateCondBr(createVote(B, /*HasReturned=*/true), Done, Waiting);
  return Copy;
}

} // namespace kinase::nvptx
