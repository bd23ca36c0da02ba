// Rewrites libc's memory functions into allocating, releasing, copying and filling.
#include "Lowering/Families.h"
#include "Lowering/Lowering.h"
#include "Rules/IROperations.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"
#include "Support/NameTable.h"

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <cerrno>

using namespace llvm;

namespace kinase {

using Operands = ArrayRef<Value *>;

Value *createArrayBytes(IRBuilderBase &B, Value *Count, Value *Size) {
  Type *Wide = B.getInt128Ty();
  Value *Most = Constant::getAllOnesValue(Size->getType());
  Value *Exact = B.CreateMul(B.CreateZExt(Count, Wide), B.CreateZExt(Size, Wide));
  return B.CreateSelect(B.CreateICmpUGT(Exact, B.CreateZExt(Most, Wide)), Most,
                        B.CreateMul(Count, Size));
}

/// Whether all pointers that `Block` chooses among are null, or results of allocations.
static bool isEachBlockNew(Value *Block) {
  Worklist<Value *> Choices(Block);
  for (Value *V : Choices) {
    const LibraryFunction *Known = findLibraryFunction(*V);
    if (isa<PHINode, SelectInst>(V))
      insertAll(Choices, drop_begin(cast<User>(V)->operand_values(), isa<SelectInst>(V)));
    else if (!isa<ConstantData>(V) && !(Known && Known->K == LibraryFunction::Allocate))
      return false;
  }
  return true;
}

/// Carries the size of a block beside its address, from where it was allocated.
static Value *traceSize(Value *Block, Type *Ty, DenseMap<Value *, Value *> &Sizes) {
  if (Value *Known = isa<ConstantData>(Block) ? Constant::getNullValue(Ty) : Sizes.lookup(Block))
    return Known;
  IRBuilder<> B(cast<Instruction>(Block));
  if (auto *Phi = dyn_cast<PHINode>(Block)) {
    PHINode *Size = B.CreatePHI(Ty, Phi->getNumIncomingValues());
    Sizes[Block] = Size;
    for (auto [Incoming, From] : zip(Phi->incoming_values(), Phi->blocks()))
      Size->addIncoming(traceSize(Incoming, Ty, Sizes), From);
    return Size;
  }
  Value *Size = nullptr;
  if (auto *Choice = dyn_cast<SelectInst>(Block)) {
    Value *IfTrue = traceSize(Choice->getTrueValue(), Ty, Sizes);
    Value *IfFalse = traceSize(Choice->getFalseValue(), Ty, Sizes);
    Size = B.CreateSelect(Choice->getCondition(), IfTrue, IfFalse);
  } else {
    auto &Call = *cast<CallBase>(Block);
    const LibraryFunction &Known = *findLibraryFunction(Call);
    Size = Call.getArgOperand(Known.First);
    if (Known.Second != LibraryFunction::None)
      Size = B.CreateMul(Size, Call.getArgOperand(Known.Second));
  }
  return Sizes[Block] = Size;
}

/// Not every allocator can tell the size of a block, so it is asked only where the code does not.
static Value *measure(IRBuilderBase &B, Operands A) {
  if (!isEachBlockNew(A[0]))
    return nullptr;
  DenseMap<Value *, Value *> Sizes;
  return B.CreateSelect(B.CreateIsNull(A[0]), B.getInt64(0),
                        traceSize(A[0], B.getInt64Ty(), Sizes));
}

/// A block that grows by little gets twice the room, so that growth takes linear time.
///
/// An allocator may tell a size that is up to a quarter more than was asked for, and nobody has
/// cleared that part of a shadow. So a block stays only while it does not reach that far.
static Value *reallocate(IRBuilderBase &B, Operands A) {
  constexpr uint64_t Small = 256;
  Value *Old = A[0], *Size = A.size() == 2 ? A[1] : createArrayBytes(B, A[1], A[2]);
  Value *Room = callRoutine(B, "kinase_block_size", Size->getType(), {Old});
  Value *Quarter = B.CreateLShr(Room, 2), *Zero = B.getInt64(0);
  auto IsBetween = [&](Value *Least, Value *Most) {
    return B.CreateAnd(
        B.CreateICmpUGE(Size, B.CreateBinaryIntrinsic(Intrinsic::umax, Least, B.getInt64(Small))),
        B.CreateICmpULE(Size, Most));
  };
  Value *Cleared = B.CreateSub(Room, Quarter), *Stays = IsBetween(Quarter, Cleared);
  Value *Wanted =
      B.CreateSelect(IsBetween(Cleared, B.CreateAdd(Room, Quarter)), B.CreateShl(Size, 1), Size);
  Instruction *Rest = &*B.GetInsertPoint();
  BasicBlock *Before = B.GetInsertBlock();
  B.SetInsertPoint(
      SplitBlockAndInsertIfThen(B.CreateNot(Stays), Rest->getIterator(), /*Unreachable=*/false));
  Value *New = callRoutine(B, "malloc", B.getPtrTy(), {Wanted});
  Value *Failed = B.CreateIsNull(New), *Kept = B.CreateBinaryIntrinsic(Intrinsic::umin, Size, Room);
  B.CreateMemCpy(New, Align(1), Old, Align(1), B.CreateSelect(Failed, Zero, Kept));
  callRoutine(B, "free", B.getVoidTy(),
              {B.CreateSelect(Failed, Constant::getNullValue(Old->getType()), Old)});
  BasicBlock *Moved = B.GetInsertBlock();
  B.SetInsertPoint(Rest);
  PHINode *Result = B.CreatePHI(B.getPtrTy(), 2);
  Result->addIncoming(Old, Before);
  Result->addIncoming(New, Moved);
  return Result;
}

/// A failure leaves the caller's pointer as it was.
static Value *allocateAligned(IRBuilderBase &B, Operands A) {
  Value *Alignment = A[1], *Pointer = B.getInt64(sizeof(uint64_t));
  Value *LowerBits = B.CreateAnd(Alignment, B.CreateSub(Alignment, B.getInt64(1)));
  Value *IsValid = B.CreateAnd(B.CreateIsNull(LowerBits), B.CreateICmpUGE(Alignment, Pointer));
  auto IfValid = [&](Value *V, Value *Otherwise) {
    return IsValid == B.getTrue() ? V : B.CreateSelect(IsValid, V, Otherwise);
  };
  Value *Block = callRoutine(B, "kinase_memalign", B.getPtrTy(),
                             {IfValid(Alignment, Pointer), IfValid(A[2], B.getInt64(UINT64_MAX))});
  Value *Succeeded = B.CreateIsNotNull(Block);
  Value *Result =
      B.CreateSelect(Succeeded, B.getInt32(0), IfValid(B.getInt32(ENOMEM), B.getInt32(EINVAL)));
  B.SetInsertPoint(SplitBlockAndInsertIfThen(Succeeded, B.GetInsertPoint(), /*Unreachable=*/false));
  B.CreateStore(Block, A[0]);
  return Result;
}

static Value *copy(IRBuilderBase &B, Operands A) {
  B.CreateMemCpy(A[0], Align(1), A[1], Align(1), A[2]);
  return A[0];
}

static Value *copyToEnd(IRBuilderBase &B, Operands A) { return B.CreatePtrAdd(copy(B, A), A[2]); }

static Value *move(IRBuilderBase &B, Operands A) {
  B.CreateMemMove(A[0], Align(1), A[1], Align(1), A[2]);
  return A[0];
}

static Value *moveFromFirst(IRBuilderBase &B, Operands A) { return move(B, {A[1], A[0], A[2]}); }

static Value *fill(IRBuilderBase &B, Operands A) {
  B.CreateMemSet(A[0], B.CreateTrunc(A[1], B.getInt8Ty()), A[2], Align(1));
  return A[0];
}

static Value *clear(IRBuilderBase &B, Operands A) { return fill(B, {A[0], B.getInt8(0), A[1]}); }

namespace {
struct MemoryRoutine {
  unsigned Arity;
  /// Gives null to leave the call as it is.
  Value *(*Emit)(IRBuilderBase &, Operands);
};
} // namespace

static constexpr Family<MemoryRoutine> MemoryRoutines[] = {
    {{2, reallocate}, "realloc"},
    {{3, reallocate}, "reallocarray"},
    {{1, measure}, "kinase_block_size"},
    {{3, allocateAligned}, "posix_memalign"},
    {{3, copy}, "memcpy"},
    {{4, copy}, "__memcpy_chk"},
    {{3, copyToEnd}, "mempcpy __mempcpy"},
    {{4, copyToEnd}, "__mempcpy_chk"},
    {{3, moveFromFirst}, "bcopy"},
    {{3, move}, "memmove"},
    {{4, move}, "__memmove_chk"},
    {{3, fill}, "memset memset_explicit"},
    {{4, fill}, "__memset_chk __memset_explicit_chk"},
    {{2, clear}, "bzero __bzero explicit_bzero"},
    {{3, clear}, "__explicit_bzero_chk"},
};

bool lowering::lowerMemoryCall(CallBase &Old) {
  static const NameTable<MemoryRoutine> Table(MemoryRoutines);
  const auto *Callee = dyn_cast<Function>(Old.getCalledOperand());
  const MemoryRoutine *R = Callee ? Table.find(Callee->getName()) : nullptr;
  if (!R || R->Arity != Old.arg_size() || Callee->hasLocalLinkage())
    return false;
  // A program may replace the allocator, but any other name of libc is free for it to use.
  if (R->Emit != reallocate && R->Emit != allocateAligned && !getLibraryCallee(Old))
    return false;
  CallInst *Call = dropUnwindEdge(Old);
  IRBuilder<> B(Call);
  Value *Result = R->Emit(B, Values(Call->args()));
  if (Result)
    eraseCall(*Call, Result);
  return Result || Call != &Old;
}

} // namespace kinase
