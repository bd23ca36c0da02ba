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
#include "Support/Diagnostics.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <map>

using namespace llvm;

namespace kinase::nvptx {

static bool isMirroredBlockBarrier(const Instruction &I) {
  return marks::Barrier.isOn(I) && isBlockBarrier(I);
}

static bool callsBody(const Value &V) {
  return calledFunction(V) && isPrivateCopy(*calledFunction(V));
}

/// `Root`, and those of its callees that lead to a barrier.
static Worklist<Function *> functionsThatWait(Function &Root) {
  return calleesFrom(Root, [](CallBase &Call) {
    return callsBody(Call) && reaches(*Call.getCalledFunction(), isMirroredBlockBarrier);
  });
}

/// Whether it may differ between the threads of a block even if its operands don't.
static bool isSourceOfDifference(const Instruction &I) {
  if (std::optional<Coordinate> C = coordinateOf(I))
    return C < Coordinate::BlockX;
  if (const auto *Call = dyn_cast<CallBase>(&I); Call && !isBlockBarrier(I))
    return !Call->doesNotAccessMemory() || callsBody(I) || Call->isInlineAsm() ||
           calledSymbol(I).contains("lane") || calledSymbol(I).contains("warpid");
  return isa<AllocaInst, AtomicRMWInst, AtomicCmpXchgInst>(I);
}

bool mayMissBarrier(Function &Root, bool ParametersDiffer) {
  Worklist<Function *> Waiting = functionsThatWait(Root);
  auto CallsWaiting = [&](const Value &V) { return Waiting.contains(calledFunction(V)); };
  auto Waits = [&](const Instruction &I) { return isMirroredBlockBarrier(I) || CallsWaiting(I); };
  std::map<const Function *, PostDominatorTree> Joins;
  BlockSet Live;
  Worklist<const Value *> Varying;
  if (ParametersDiffer)
    insertAll(Varying, make_pointer_range(Root.args()));
  for (Function *F : Waiting) {
    Joins[F].recalculate(*F);
    insertAll(Live, findLiveBlocks(*F));
    for (const Instruction &I : instructions(*F))
      if (isSourceOfDifference(I))
        Varying.insert(&I);
  }

  for (const Value *V : Varying) {
    for (const Use &U : V->uses()) {
      const auto &I = *cast<Instruction>(U.getUser());
      if (!isBlockBarrier(I))
        Varying.insert(&I);
      if (CallsWaiting(I) && U.getOperandNo() < calledFunction(I)->arg_size())
        Varying.insert(calledFunction(I)->getArg(U.getOperandNo()));
    }
    const auto *Fork = dyn_cast<Instruction>(V);
    if (!Fork || !Fork->isTerminator() ||
        count_if(successors(Fork), [&](const BasicBlock *To) { return Live.contains(To); }) < 2)
      continue;
    const BasicBlock *Join = Joins[Fork->getFunction()][Fork->getParent()]->getIDom()->getBlock();
    Worklist<const BasicBlock *> Between(succ_begin(Fork), succ_end(Fork));
    for (const BasicBlock *Block : Between) {
      insertAll(Varying, make_pointer_range(Block->phis()));
      if (Block == Join)
        continue;
      if (any_of(*Block, Waits))
        return true;
      insertAll(Between, successors(Block));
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
  CallInst *Vote = callRoutine(B, "llvm.nvvm.barrier.cta.red.and.all", B.getInt1Ty(),
                               {B.getInt32(0), B.getInt1(HasReturned)});
  marks::Barrier.set(*Vote);
  return Vote;
}

/// Other requests share these copies, but to them a vote is as good a barrier.
static Error turnBarriersIntoVotes(Function &Root) {
  for (Function *F : functionsThatWait(Root))
    for (CallBase *Barrier : callsIn(*F, isMirroredBlockBarrier)) {
      if (!Barrier->use_empty())
        return refuse("threads may return before a barrier, and the function also counts or votes "
                      "at barriers, so reverse mode can't tell who has returned",
                      "let every thread of the block pass every barrier");
      IRBuilder<> B(Barrier);
      createVote(B, /*HasReturned=*/false);
      Barrier->eraseFromParent();
    }
  return Error::success();
}

bool argumentsMayDiffer(const Function &F, const CallBase &Request) {
  return reaches(F, isMirroredBlockBarrier) && !all_of(Request.args(), comesFromLaunch);
}

Expected<Function *> keepThreadsInStep(Function &F, bool ArgumentsDiffer) {
  if (!findReturn(F) || !reaches(F, isMirroredBlockBarrier) || !mayMissBarrier(F, ArgumentsDiffer))
    return &F;
  if (unsigned Architecture = architectureOf(*F.getParent()); Architecture && Architecture < Volta)
    return refuse("threads may return before a barrier, and before sm_70 the lanes of a warp can't "
                  "wait at different barriers",
                  "let every thread of the block pass every barrier");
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
