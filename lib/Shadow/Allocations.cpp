// An allocation that fails does so in the derivative too, and the program goes on as it would have.
// But the block may come from the arena, and the optimiser may drop one whose shadow alone is
// needed. So a very large size is first tried on the allocator, and the allocation fails if that
// does. Any other shortage is the derivative's own doing, and stops the program.
#include "Shadow/Allocations.h"

#include "Core/Intrinsics.h"
#include "Lowering/MemoryCalls.h"
#include "Shadow/Handover.h"
#include "Shadow/Transfers.h"
#include "Support/Calls.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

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
  B.CreateMemSet(markPerDirection(Shadow, Width), B.getInt8(0), Bytes, Alignment);
  if (Place == Placement::Arena) {
    Local.replaceAllUsesWith(Machine.allocate(B, Arena, Bytes, B.getInt64(Alignment.value())));
    Local.eraseFromParent();
  }
  return Shadow;
}

static constexpr uint64_t MallocAlignment = 16;
static constexpr StringLiteral OutOfMemory =
    "kinase: out of memory for a block and its shadow\n"
    "  cure: leave room for twice what the function allocates\n";
static constexpr StringLiteral NoThrowSuffix = "RKSt9nothrow_t";

static bool clears(const LibraryFunction &Known) { return Known.Second != LibraryFunction::None; }

static Value *bytesOf(IRBuilderBase &B, CallBase &Call, const LibraryFunction &Known) {
  Value *Bytes = B.CreateZExt(Call.getArgOperand(Known.First), B.getInt64Ty());
  return clears(Known) ? B.CreateMul(Bytes, Call.getArgOperand(Known.Second)) : Bytes;
}

static bool failsByThrowing(const CallBase &Call) {
  StringRef Name = Call.getCalledOperand()->getName();
  return Name.starts_with("_Zn") && !Name.ends_with(NoThrowSuffix);
}

static bool failsWithNull(const CallBase &Call, const LibraryFunction &Known) {
  return !Known.isReleasedUnseen() && !failsByThrowing(Call) && !marks::Temporary.isOn(Call);
}

/// Makes room for the shadow in the block itself.
Value *ShadowAllocator::allocateWithin(CallBase &Call, const LibraryFunction &Known) const {
  IRBuilder<> B(&Call);
  Value *Bytes = B.CreateAnd(B.CreateAdd(bytesOf(B, Call, Known), B.getInt64(MallocAlignment - 1)),
                             ~(MallocAlignment - 1));
  Call.setArgOperand(Known.First, B.CreateMul(Bytes, B.getInt64(1 + Width)));
  setInsertPointAfter(B, Call);
  Value *Shadow = B.CreatePtrAdd(
      &Call, B.CreateMul(Bytes, B.CreateAdd(createDirectionNumber(B, Width), B.getInt64(1))));
  B.CreateMemSet(Shadow, B.getInt8(0), Bytes, Align(Word));
  return Shadow;
}

/// Calls the `operator new` that returns null where that of `Call` throws.
static CallInst *repeatWithoutThrowing(IRBuilderBase &B, CallBase &Call) {
  Module &M = *Call.getModule();
  Values Arguments(Call.args());
  Arguments.push_back(M.getOrInsertGlobal("_ZSt7nothrow", B.getInt8Ty()));
  std::string Symbol = (Call.getCalledOperand()->getName() + NoThrowSuffix).str();
  CallInst *Again = callRoutine(B, Symbol, Call.getType(), Arguments);
  if (Call.hasFnAttr(Attribute::Builtin))
    Again->addFnAttr(Attribute::Builtin);
  return Again;
}

/// Null where the allocation is not to be tried.
Value *ShadowAllocator::isRefused(CallBase &Call, const LibraryFunction &Known) const {
  if (Known.K != LibraryFunction::Allocate || marks::Temporary.isOn(Call))
    return nullptr;
  IRBuilder<> B(&Call);
  Value *First = Call.getArgOperand(Known.First);
  return Machine.refuses(
      B, Arena ? Arena : Constant::getNullValue(B.getPtrTy()),
      clears(Known) ? createArrayBytes(B, First, Call.getArgOperand(Known.Second)) : First);
}

/// A function that takes the arguments of an `operator new` and a condition. If that holds, it lets
/// the operator fail in its own way, with the program's handler.
Function &ShadowAllocator::wrapperFor(CallBase &Call, bool Allocates) const {
  Module &M = *Call.getModule();
  bool IsBuiltin = Call.hasFnAttr(Attribute::Builtin);
  std::string Name = (Call.getCalledOperand()->getName() + ".checked" +
                      (!Allocates  ? ".only"
                       : IsBuiltin ? ".builtin"
                                   : ""))
                         .str();
  if (Function *Known = M.getFunction(Name))
    return *Known;
  IRBuilder<> B(M.getContext());
  SmallVector<Type *> Types(Call.getFunctionType()->params());
  Types.push_back(B.getInt1Ty());
  Function &F = *Function::Create(FunctionType::get(Call.getType(), Types, false),
                                  GlobalValue::InternalLinkage, Name, M);
  F.addFnAttr(Attribute::AlwaysInline);
  Values Arguments(make_pointer_range(F.args()));
  Value *Refused = Arguments.pop_back_val();
  auto *Start = BasicBlock::Create(M.getContext(), "", &F);
  auto *Failure = BasicBlock::Create(M.getContext(), "", &F);
  auto *Success = BasicBlock::Create(M.getContext(), "", &F);
  auto CallOperator = [&](Attribute::AttrKind Kind) {
    CallInst *New = B.CreateCall(Call.getFunctionType(), Call.getCalledOperand(), Arguments);
    New->addFnAttr(Kind);
    return New;
  };
  IRBuilder<>(Start).CreateCondBr(Refused, Failure, Success);
  B.SetInsertPoint(Failure);
  CallOperator(Attribute::NoBuiltin);
  Machine.failIf(B, B.getTrue(), OutOfMemory);
  B.CreateUnreachable();
  B.SetInsertPoint(Success);
  B.CreateRet(Allocates ? CallOperator(IsBuiltin ? Attribute::Builtin : Attribute::NoBuiltin)
                        : static_cast<Value *>(Constant::getNullValue(Call.getType())));
  return F;
}

/// The caller erases `Call`.
CallBase &ShadowAllocator::callWrapper(CallBase &Call, Value *Refused, bool Allocates) const {
  Values Arguments(Call.args());
  Arguments.push_back(Refused);
  return *createCallInPlaceOf(Call, &wrapperFor(Call, Allocates), Arguments);
}

Value *ShadowAllocator::allocateBeside(CallBase &Call, const LibraryFunction &Known,
                                       const HandoverFacts &Handover) const {
  Value *Refused = isRefused(Call, Known);
  bool Throws = failsByThrowing(Call) && !Machine.isGpu();
  IRBuilder<> B(Call.getContext());
  setInsertPointAfter(B, Call);
  Value *Block = &Call;
  if (Refused && !Throws) {
    Block = B.Insert(SelectInst::Create(Refused, Constant::getNullValue(Call.getType()), &Call));
    Call.replaceUsesWithIf(Block, [&](Use &U) { return U.getUser() != Block; });
  }
  Value *Shadow = markPerDirection(
      Throws ? repeatWithoutThrowing(B, Call) : repeatCall(B, Call, 0, nullptr), Width);
  if (!Known.isReleasedUnseen())
    Machine.failIf(B, B.CreateAnd(B.CreateIsNull(Shadow), B.CreateIsNotNull(Block)), OutOfMemory);
  Value *Bytes = bytesOf(B, Call, Known);
  if (!clears(Known))
    B.CreateMemSet(Shadow, B.getInt8(0),
                   Throws ? Bytes : B.CreateSelect(B.CreateIsNull(Shadow), B.getInt64(0), Bytes),
                   Align(1));
  if (Handover.Notes)
    HandoverEmitter(B, Machine, Arena)
        .noteMade(Call.getCalledOperand()->getName(), Shadow, Bytes, Handover.Holds);
  if (Refused && Throws) {
    Call.replaceAllUsesWith(&callWrapper(Call, Refused, /*Allocates=*/true));
    Call.eraseFromParent();
  }
  return Shadow;
}

Value *ShadowAllocator::allocateInArena(IRBuilderBase &B, CallBase &Call,
                                        const LibraryFunction &Known, Value *Bytes) const {
  // Arrays start on a cache line, so that no vector access spans two.
  constexpr uint64_t CacheLine = 64, ShortestAligned = 256;
  Value *Alignment = Known.Alignment != LibraryFunction::None
                         ? Call.getArgOperand(Known.Alignment)
                         : B.CreateSelect(B.CreateICmpULT(Bytes, B.getInt64(ShortestAligned)),
                                          B.getInt64(MallocAlignment), B.getInt64(CacheLine));
  return Machine.allocate(B, Arena, Bytes, Alignment);
}

Value *ShadowAllocator::moveToArena(CallBase &Call, const LibraryFunction &Known) const {
  IRBuilder<> B(&Call);
  Value *Bytes = bytesOf(B, Call, Known), *Refused = isRefused(Call, Known);
  bool Throws = Refused && failsByThrowing(Call);
  if (Throws)
    setInsertPointAfter(B, callWrapper(Call, std::exchange(Refused, nullptr), /*Allocates=*/false));
  if (Refused)
    Bytes = B.CreateSelect(Refused, B.getInt64(0), Bytes);
  Value *Shadow = markPerDirection(allocateInArena(B, Call, Known, Bytes), Width);
  B.CreateMemSet(Shadow, B.getInt8(0), Bytes, Align(Word));
  Value *Block = allocateInArena(B, Call, Known, Bytes);
  if (clears(Known))
    B.CreateMemSet(Block, B.getInt8(0), Bytes, Align(Word));
  Call.replaceAllUsesWith(
      Refused ? B.CreateSelect(Refused, Constant::getNullValue(Call.getType()), Block) : Block);
  Throws ? void(Call.eraseFromParent()) : remove(Call);
  return Shadow;
}

Value *ShadowAllocator::allocate(CallBase &Call, const LibraryFunction &Known,
                                 const ValueFacts &Facts) const {
  if (Facts.Place == Placement::Arena)
    return moveToArena(Call, Known);
  if (Facts.Place == Placement::Beside)
    return Known.K == LibraryFunction::AllocateThrown ? allocateWithin(Call, Known)
                                                      : allocateBeside(Call, Known, Facts.Handover);
  IRBuilder<> B(Call.getContext());
  setInsertPointAfter(B, Call);
  Value *Bytes = bytesOf(B, Call, Known);
  if (failsWithNull(Call, Known))
    Bytes = B.CreateSelect(B.CreateIsNull(&Call), B.getInt64(0), Bytes);
  Value *Shadow = markPerDirection(allocateInArena(B, Call, Known, Bytes), Width);
  B.CreateMemSet(Shadow, B.getInt8(0), Bytes, Align(Word));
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
  if (Facts.Handover.Notes)
    HandoverEmitter(B, Machine, Arena).noteFreed(Call, Shadow, Facts.Handover.Holds);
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

void ShadowAllocator::note(CallBase &Call, const LibraryFunction &Known, Value *Shadow) {
  IRBuilder<> B(&Call);
  repeatCall(B, Call, Known.First, Shadow);
}

} // namespace kinase
