#include "Reverse/Split/Teams.h"

#include "Core/Intrinsics.h"
#include "Reverse/Split/Log.h"
#include "Rules/IROperations.h"
#include "Rules/LibraryFunctions.h"
#include "Rules/OpenMPRoutines.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

/// Code that is out of sight may take a lock.
static bool mayWait(const CallBase &Call) {
  return !isa<IntrinsicInst>(Call) && !findLibraryFunction(Call) && !findScalarRule(Call) &&
         !isFork(Call) && !isPin(Call) && !Call.onlyReadsMemory() &&
         !Call.hasFnAttr(Attribute::NoSync);
}

SmallVector<Instruction *, 2> placeTickets(Instruction &I) {
  Sync Orders = isa<CallBase>(I) && mayWait(cast<CallBase>(I)) ? Sync::Both : synchronizationOf(I);
  SmallVector<Instruction *, 2> Tickets;
  IRBuilder<> B(&I);
  if (Orders == Sync::Release || Orders == Sync::Both)
    Tickets.push_back(B.Insert(new FreezeInst(B.getInt64(0))));
  if (Orders == Sync::Acquire || Orders == Sync::Both) {
    setInsertPointAfter(B, I);
    Tickets.push_back(B.Insert(new FreezeInst(B.getInt64(0))));
  }
  return Tickets;
}

CallInst &redirectFork(CallInst &Fork, Function &Region, Value *Last) {
  Values Arguments(Fork.args());
  Arguments.push_back(Last);
  CallInst &New = *IRBuilder<>(&Fork).CreateCall(&Region, Arguments);
  markFork(New);
  Fork.eraseFromParent();
  return New;
}

static Value *createWords(IRBuilderBase &B, uint64_t Count) {
  return createLocal(B, ArrayType::get(B.getInt64Ty(), Count));
}

Value *recordFork(CallInst &Fork, Function &Recorder, uint64_t Bytes, Value *Log) {
  Function &Member = *createFunctionLike(Recorder, Recorder.getFunctionType(), ".member");
  IRBuilder<> B(BasicBlock::Create(Fork.getContext(), "", &Member));
  Values Arguments(make_pointer_range(Member.args()));
  Value *Own = createWords(B, sizeof(KinaseLog) / sizeof(uint64_t)),
        *Team = std::exchange(Arguments.back(), Own);
  callRoutine(B, "kinase_log_enter", B.getVoidTy(), {Team, Own, B.getInt64(Bytes)});
  B.CreateCall(&Recorder, Arguments);
  callRoutine(B, "kinase_log_leave", B.getVoidTy(), {Team, Own});
  B.CreateRetVoid();

  B.SetInsertPoint(&Fork);
  Value *Capacity = callRoutine(B, "kinase_team_capacity", B.getInt32Ty(), Fork.getArgOperand(0));
  Value *Note = callRoutine(B, "kinase_log_team", B.getPtrTy(), {Log, Capacity});
  redirectFork(Fork, Member, Note);
  return Note;
}

void playFork(CallInst &Fork, Value *Outer) {
  IRBuilder<> B(&Fork);
  Value *Playback = createWords(B, KinaseWordsOfPlayback);
  Use &Note = *std::prev(Fork.arg_end());
  Fork.setArgOperand(
      0, callRoutine(B, "kinase_log_start", B.getInt32Ty(),
                     {Playback, Note, Outer ? Outer : Constant::getNullValue(B.getPtrTy())}));
  Note = Playback;
  setInsertPointAfter(B, Fork);
  callRoutine(B, "kinase_log_finish", B.getVoidTy(), Playback);
}

void playRegion(FunctionFacts &Region, ArrayRef<Value *> Tickets) {
  Argument *Playback = std::prev(Region.F->arg_end());
  Playback->removeAttr(Attribute::NoAlias);
  BasicBlock &Entry = Region.F->getEntryBlock();
  IRBuilder<> B(&Entry, Entry.getFirstNonPHIOrDbgOrAlloca());
  Value *Log = callRoutine(B, "kinase_log_of_thread", B.getPtrTy(), Playback);
  Playback->replaceUsesWithIf(Log, [&](const Use &U) { return U.getUser() != Log; });
  for (Value *Ticket : Tickets) {
    setInsertPointAfter(B, *Ticket);
    Value *Pass = callRoutine(B, "kinase_log_pass", B.getVoidTy(), {Playback, Ticket});
    Region.Values[Pass].Team.Orders = Region.HasFloats ? Sync::Both : Sync::None;
  }
}

bool playBarrier(Instruction &I, FunctionFacts &Region) {
  if (synchronizationOf(I) != Sync::Barrier)
    return false;
  IRBuilder<> B(&I);
  ValueFacts About = Region[&I];
  Region.Values.erase(&I);
  Region.Values[callRoutine(B, "kinase_team_barrier", B.getVoidTy())] = About;
  I.eraseFromParent();
  return true;
}

} // namespace kinase
