#include "Shadow/CountedBlocks.h"

#include "Core/LaneMarks.h"
#include "Rules/KokkosRoutines.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

Value *CountEmitter::allocate() const {
  constexpr uint64_t CacheLine = 64;
  IRBuilder<> B(Call.getContext());
  setInsertPointAfter(B, Call);
  Value *Header = B.getInt64(kokkos::headerBytes(*Call.getModule()));
  Value *Bytes = Call.getArgOperand(Known.First), *Record = nullptr, *Block = nullptr;
  auto Link = [&] { return B.CreatePtrAdd(Record, B.getInt64(kokkos::BlockOffset)); };
  auto InArena = [&](Value *Size) {
    return markPerLane(Machine.allocate(B, Arena, Size, B.getInt64(CacheLine)), Width);
  };
  if (Facts.Place == Placement::Beside) {
    Record = markPerLane(B.CreateCall(Call.getCalledFunction(), Values(Call.args())), Width);
    Block = B.CreateLoad(B.getPtrTy(), Link());
  } else {
    Record = InArena(B.getInt64(CacheLine));
    Block = InArena(B.CreateAdd(Header, Bytes));
    B.CreateMemSet(Record, B.getInt8(0), CacheLine, Align(8));
    B.CreateStore(Block, Link());
  }
  B.CreateMemSet(B.CreatePtrAdd(Block, Header), B.getInt8(0), Bytes, Align(8));
  return Record;
}

/// The reverse sweep may read the elements again, and adds to their shadows.
void CountEmitter::destroyOnClose(Value *Shadow) const {
  IRBuilder<> B(&Call);
  // An inner request's deferred call names its function just before the record.
  Value *Destroy = Known.First ? Call.getArgOperand(Known.First - 1) : Call.getCalledOperand();
  Machine.releaseOnClose(B, Arena, Destroy, Values(drop_begin(Call.args(), Known.First)));
  Values Arguments = {Shadow};
  if (Facts.Handover.Notes)
    Arguments.append(
        {B.CreateGlobalString(runTimeMessage(
             {&Call,
              "the function frees a view of the caller's whose shadow holds a seed or "
              "a gradient",
              "write into the view with deep_copy instead of replacing or resizing "
              "it; to read the gradient of an input, keep a copy of its shadow view"})),
         B.getInt64(kokkos::headerBytes(*Call.getModule()))});
  if (Facts.Place == Placement::Beside)
    Machine.releaseOnClose(B, Arena, Destroy, Arguments);
  dropUnwindEdge(Call)->eraseFromParent();
}

Value *CountEmitter::repeat(Value *Shadow) const {
  if (Facts.Deferred) {
    destroyOnClose(Shadow);
    return nullptr;
  }
  IRBuilder<> B(Call.getContext());
  setInsertPointAfter(B, Call);
  Instruction *Again = B.Insert(Call.clone());
  Again->setOperand(Known.First, Shadow);
  return Again;
}

} // namespace kinase
