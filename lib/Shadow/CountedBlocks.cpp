#include "Shadow/CountedBlocks.h"

#include "Core/Intrinsics.h"
#include "Rules/KokkosRoutines.h"
#include "Rules/OpenMPRoutines.h"
#include "Shadow/Handover.h"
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
    return markPerDirection(Machine.allocate(B, Arena, Size, B.getInt64(CacheLine)), Width);
  };
  if (Facts.Place == Placement::Beside) {
    Record = markPerDirection(B.CreateCall(Call.getCalledFunction(), Values(Call.args())), Width);
    Block = B.CreateLoad(B.getPtrTy(), Link());
  } else {
    Record = InArena(B.getInt64(CacheLine));
    Block = InArena(B.CreateAdd(Header, Bytes));
    B.CreateMemSet(Record, B.getInt8(0), CacheLine, Align(8));
    B.CreateStore(Block, Link());
  }
  B.CreateMemSet(B.CreatePtrAdd(Block, Header), B.getInt8(0), Bytes, Align(8));
  if (Facts.Handover.Notes)
    HandoverEmitter(B, Machine, Arena)
        .noteMade("", B.CreatePtrAdd(Block, Header), Bytes, Facts.Handover.Holds);
  return Record;
}

void CountEmitter::noteFreed(IRBuilderBase &B, Value *Shadow) const {
  Value *Header = B.getInt64(kokkos::headerBytes(*Call.getModule()));
  Value *IsKept = B.CreateIsNull(Shadow);
  Value *Record = Machine.spareIf(B, IsKept, Shadow, /*Written=*/false);
  auto Member = [&](Type *Ty, uint64_t Offset) {
    return B.CreateLoad(Ty, B.CreatePtrAdd(Record, B.getInt64(Offset)));
  };
  Value *Elements = B.CreatePtrAdd(Member(B.getPtrTy(), kokkos::BlockOffset), Header);
  HandoverEmitter(B, Machine, Arena)
      .noteFreedView(Call, B.CreateSelect(IsKept, Constant::getNullValue(B.getPtrTy()), Elements),
                     B.CreateSub(Member(B.getInt64Ty(), kokkos::SizeOffset), Header),
                     Facts.Handover.Holds);
}

/// The reverse sweep may read the elements again, and adds to their shadows.
void CountEmitter::destroyOnClose(Value *Shadow) const {
  IRBuilder<> B(&Call);
  // An inner request's deferred call names its function just before the record.
  Value *Destroy = Known.First ? Call.getArgOperand(Known.First - 1) : Call.getCalledOperand();
  Machine.releaseOnClose(B, Arena, Destroy, Call.getArgOperand(Known.First));
  if (Facts.Handover.Notes)
    noteFreed(B, Shadow);
  if (Facts.Place == Placement::Beside)
    Machine.releaseOnClose(B, Arena, Destroy, Shadow);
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
  if (calledSymbol(Call) == kokkos::ExpectNoneName)
    Again->setOperand(
        1, Machine.text(B, runTimeMessage({&Call,
                                           "the function assigns to a view that is empty or "
                                           "unmanaged, but whose shadow owns memory",
                                           "allocate the view like its shadow, or neither"})));
  return Again;
}

} // namespace kinase
