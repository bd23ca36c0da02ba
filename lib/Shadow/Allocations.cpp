#include "Shadow/Allocations.h"

#include "Shadow/Transfers.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static Value *wholeWords(IRBuilderBase &B, Value *Bytes) {
  return B.CreateAnd(B.CreateAdd(Bytes, B.getInt64(Word - 1)), ~(Word - 1));
}

/// Removes a call, but no edge of the control flow.
static void remove(CallBase &Call) {
  if (isa<InvokeInst>(Call))
    createCallInPlaceOf(
        Call, Intrinsic::getOrInsertDeclaration(Call.getModule(), Intrinsic::donothing), {});
  Call.eraseFromParent();
}

static CallInst *repeatCall(IRBuilderBase &B, CallBase &Call, int Position, Value *Argument) {
  Values Arguments(Call.args());
  if (Argument)
    Arguments[Position] = Argument;
  CallInst *Again = B.CreateCall(Call.getFunctionType(), Call.getCalledOperand(), Arguments);
  if (Call.hasFnAttr(Attribute::Builtin))
    Again->addFnAttr(Attribute::Builtin);
  return Again;
}

Value *ShadowAllocator::allocate(AllocaInst &Local, Placement Place) const {
  IRBuilder<> B(&Local);
  Type *Ty = Local.getAllocatedType();
  uint64_t Size = Local.getDataLayout().getTypeAllocSize(Ty);
  Value *Count = B.CreateZExtOrTrunc(Local.getArraySize(), B.getInt64Ty());
  Value *Bytes = wholeWords(B, B.CreateMul(Count, B.getInt64(Size)));
  Align Alignment = std::max(Local.getAlign(), Align(Word));
  Value *Shadow = nullptr;
  if (Place == Placement::Beside) {
    Shadow = Size % Word == 0 ? B.CreateAlloca(Ty, Local.getArraySize())
                              : B.CreateAlloca(B.getInt8Ty(), Bytes);
    cast<AllocaInst>(Shadow)->setAlignment(Alignment);
  } else {
    Shadow = Machine.allocate(B, Arena, Bytes, B.getInt64(Alignment.value()));
  }
  B.CreateMemSet(markPerLane(Shadow, Width), B.getInt8(0), Bytes, Alignment);
  if (Place == Placement::Arena) {
    Local.replaceAllUsesWith(Machine.allocate(B, Arena, Bytes, B.getInt64(Alignment.value())));
    Local.eraseFromParent();
  }
  return Shadow;
}

Value *ShadowAllocator::allocate(CallBase &Call, const LibraryFunction &Known,
                                 Placement Place) const {
  constexpr uint64_t MallocAlignment = 16;
  IRBuilder<> B(&Call);
  bool Clears = Known.Second != LibraryFunction::None;
  Value *Bytes = B.CreateZExt(Call.getArgOperand(Known.First), B.getInt64Ty());
  if (Clears)
    Bytes = B.CreateMul(Bytes, Call.getArgOperand(Known.Second));
  Value *Alignment = Known.Alignment == LibraryFunction::None ? B.getInt64(MallocAlignment)
                                                              : Call.getArgOperand(Known.Alignment);
  if (Place == Placement::Beside && Known.K == LibraryFunction::AllocateThrown) {
    Bytes =
        B.CreateAnd(B.CreateAdd(Bytes, B.getInt64(MallocAlignment - 1)), ~(MallocAlignment - 1));
    Call.setArgOperand(Known.First, B.CreateMul(Bytes, B.getInt64(1 + Width)));
    setInsertPointAfter(B, Call);
    Value *Shadow = B.CreatePtrAdd(
        &Call, B.CreateMul(Bytes, B.CreateAdd(createLaneNumber(B, Width), B.getInt64(1))));
    B.CreateMemSet(Shadow, B.getInt8(0), Bytes, Align(Word));
    return Shadow;
  }
  if (Place == Placement::Beside) {
    Value *Shadow = markPerLane(repeatCall(B, Call, 0, nullptr), Width);
    if (!Clears)
      B.CreateMemSet(Shadow, B.getInt8(0),
                     B.CreateSelect(B.CreateIsNull(Shadow), B.getInt64(0), Bytes), Align(1));
    return Shadow;
  }
  // Arrays start on a cache line, so that no vector access spans two.
  constexpr uint64_t CacheLine = 64, ShortestAligned = 256;
  if (Known.Alignment == LibraryFunction::None)
    Alignment = B.CreateSelect(B.CreateICmpULT(Bytes, B.getInt64(ShortestAligned)), Alignment,
                               B.getInt64(CacheLine));
  Value *Shadow = markPerLane(Machine.allocate(B, Arena, Bytes, Alignment), Width);
  B.CreateMemSet(Shadow, B.getInt8(0), Bytes, Align(Word));
  if (Place == Placement::Arena) {
    Value *Block = Machine.allocate(B, Arena, Bytes, Alignment);
    if (Clears)
      B.CreateMemSet(Block, B.getInt8(0), Bytes, Align(Word));
    Call.replaceAllUsesWith(Block);
    remove(Call);
  }
  return Shadow;
}

void ShadowAllocator::defer(IRBuilderBase &B, CallBase &Call, const LibraryFunction &Known,
                            Value *Block) const {
  Values Arguments(drop_begin(Call.args(), Known.First));
  Arguments.front() = Block;
  // An inner request's deferred release names its function just before the block.
  Value *Release = Known.First ? Call.getArgOperand(Known.First - 1) : Call.getCalledOperand();
  Machine.releaseOnClose(B, Arena, Release, Arguments);
}

void ShadowAllocator::release(CallBase &Call, const LibraryFunction &Known, const ValueFacts &Facts,
                              Value *Shadow) const {
  IRBuilder<> B(&Call);
  if (Facts.Place == Placement::Beside) {
    if (Arena)
      defer(B, Call, Known, Shadow);
    else
      repeatCall(B, Call, Known.First, Shadow);
  }
  if (Facts.MayHoldSeeds) {
    Machine.expectZerosOnClose(
        B, Arena, Shadow, isSizedDelete(Call) ? Call.getArgOperand(1) : B.getInt64(0),
        runTimeMessage(
            {&Call,
             "the function frees a block of the caller's whose shadow holds a seed or a gradient",
             "write into the block instead of replacing it; std::vector's assignment from a "
             "temporary, and growing it, replace its block"}));
  }
  if (Facts.Deferred)
    defer(B, Call, Known, Call.getArgOperand(Known.First));
  if (Facts.Deferred || Facts.Place == Placement::Arena)
    remove(Call);
}

void ShadowAllocator::measure(CallBase &Call, const LibraryFunction &Known, Value *Shadow) const {
  IRBuilder<> B(&Call);
  Value *Own = repeatCall(B, Call, 0, nullptr), *Other = repeatCall(B, Call, Known.First, Shadow);
  if (Width > 1)
    Other = B.CreateIntMinReduce(createJoin(B, Other, Width));
  Call.replaceAllUsesWith(B.CreateBinaryIntrinsic(Intrinsic::umin, Own, Other));
  remove(Call);
}

} // namespace kinase
