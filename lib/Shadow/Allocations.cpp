// An allocation that fails does so in the derivative too, and the program goes on as it would have.
// But the block may come from the arena, and the optimiser may drop one whose shadow alone is
// needed. So a very large size is first tried on the allocator, and the allocation fails if that
// does. Any other shortage is the derivative's own doing, and stops the program.
#include "Shadow/Allocations.h"

#include "Core/Interleaving.h"
#include "Core/Intrinsics.h"
#include "Lowering/Lowering.h"
#include "Rules/KokkosRoutines.h"
#include "Rules/LibraryFunctions.h"
#include "Shadow/Handover.h"
#include "Shadow/ReplayHooks.h"
#include "Shadow/Transfers.h"
#include "Support/Calls.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase {

static Value *roundUp(IRBuilderBase &B, Value *Bytes, uint64_t Unit) {
  return B.CreateAnd(B.CreateAdd(Bytes, B.getInt64(Unit - 1)), ~(Unit - 1));
}

/// How many directions one shadow of the block holds.
static unsigned directionsInShadow(const Emission &E, const ValueFacts &Facts) {
  return Facts.Interleaved ? E.Key.Width : 1;
}

/// An untaped step never accesses such a shadow, which only has to differ from its primal.
static bool needsNoShadow(const Emission &E, const ValueFacts &Facts) {
  return E.Key.isUntaped() && Facts.Replay.HoldsOnlyFloats && !Facts.Replay.IsState;
}

static Value *createDummyShadow(IRBuilderBase &B, Value *Block) {
  return B.CreatePtrAdd(Block, B.getInt64(1));
}

Value *shadowLocal(const Emission &E, Value *Arena, AllocaInst &Local, const ValueFacts &Facts) {
  IRBuilder<> B(&Local);
  Placement Place = Facts.Place;
  const DataLayout &DL = Local.getDataLayout();
  Type *Ty = Local.getAllocatedType();
  unsigned Shadows = E.Key.Width / directionsInShadow(E, Facts);
  if (Type *FloatTy = Facts.Interleaved)
    Ty = ArrayType::get(
        FloatTy, E.Key.Width * divideCeil(DL.getTypeAllocSize(Ty), DL.getTypeAllocSize(FloatTy)));
  uint64_t Size = DL.getTypeAllocSize(Ty);
  Value *Count = B.CreateZExtOrTrunc(Local.getArraySize(), B.getInt64Ty());
  Value *Bytes = roundUp(B, B.CreateMul(Count, B.getInt64(Size)), Word);
  Align Alignment = std::max(Local.getAlign(), Align(Word));
  auto Allocate = [&] {
    Value *Boundary = B.getInt64(Alignment.value());
    return E.Key.isUntaped() && Facts.Replay.IsState
               ? ReplayHooks(Arena).allocateLocal(B, Bytes, Boundary)
               : E.Machine.allocate(B, Arena, Bytes, Boundary);
  };
  if (needsNoShadow(E, Facts)) {
    setInsertPointAfter(B, Local);
    return createDummyShadow(B, &Local);
  }
  bool Moves = Place == Placement::Arena || Facts.Replay.IsTracked;
  Value *Shadow = nullptr;
  if (Place == Placement::Beside) {
    Shadow = Size % Word == 0 ? B.CreateAlloca(Ty, Local.getArraySize())
                              : B.CreateAlloca(B.getInt8Ty(), Bytes);
    cast<AllocaInst>(Shadow)->setAlignment(Alignment);
  } else if (Place != Placement::None) {
    Shadow = Allocate();
    E.Machine.reportBytes(
        B, Arena, [&] { return B.CreateMul(Bytes, B.getInt64(Shadows + Moves)); }, Local,
        "each call keeps the shadow of a local until the request ends",
        "declare the local in the differentiated function, and pass it down");
  }
  if (Shadow)
    B.CreateMemSet(markPerDirection(Shadow, Shadows), B.getInt8(0), Bytes, Alignment);
  if (Moves) {
    Local.replaceAllUsesWith(Allocate());
    Local.eraseFromParent();
  }
  return Shadow;
}

static constexpr uint64_t MallocAlignment = 16, CacheLine = 64;
static constexpr StringLiteral OutOfMemory =
    "kinase: out of memory for a block and its shadow\n"
    "  cure: leave room for twice what the function allocates\n";
static constexpr StringLiteral NoThrowSuffix = "RKSt9nothrow_t";

namespace {
/// One call of an allocator, while its shadow is emitted.
class AllocatorCall {
public:
  AllocatorCall(const Emission &E, Value *Arena, CallBase &Call, const ValueFacts &Facts)
      : Machine(E.Machine), Arena(Arena), Scale(directionsInShadow(E, Facts)),
        Width(E.Key.Width / Scale), Call(Call), Known(*findLibraryFunction(Call)), Facts(Facts),
        B(&Call), Handover(B, Machine, Arena, E.Key.Facts), Hooks(Arena),
        IsDummy(needsNoShadow(E, Facts)),
        Place(E.Key.isUntaped() && Facts.Place == Placement::Arena && !Facts.Replay.IsState
                  ? Placement::ShadowArena
                  : Facts.Place) {}
  Value *emit(Value *Shadow);

private:
  bool clears() const { return Known.Second != LibraryFunction::None; }
  bool failsByThrowing() const {
    return symbol().starts_with("_Zn") && !symbol().ends_with(NoThrowSuffix);
  }
  StringRef symbol() const { return Symbol; }
  Value *bytes();
  Value *clear(Value *Block, Value *Bytes);
  Value *repeat(Value *Block = nullptr, bool WithoutThrowing = false);
  Value *isRefused();
  Function &wrapper(bool Allocates) const;
  CallBase &callWrapper(Value *Refused, bool Allocates) const;
  CallBase &track(CallBase &Allocation, Value *Bytes, KinaseBlockKind Kind);
  Value *allocateWithin();
  Value *allocateBeside();
  Value *allocateInArena(Value *Bytes, KinaseBlockKind Kind);
  Value *shadowInArena(Value *BlockBytes);
  Value *moveToArena();
  Value *allocate();
  void defer(Value *Block);
  void release(Value *Shadow);
  void measure(Value *Shadow);
  Value *allocateCounted();
  void destroyCounted(Value *Shadow);
  Value *count(Value *Shadow);

  const Target &Machine;
  Value *Arena;
  /// How many times as large as the block a shadow is, and how many shadows there are.
  unsigned Scale, Width;
  CallBase &Call;
  const LibraryFunction &Known;
  const ValueFacts &Facts;
  StringRef Symbol = Call.getCalledOperand()->getName();
  IRBuilder<> B;
  HandoverEmitter Handover;
  ReplayHooks Hooks;
  bool IsDummy;
  /// An untaped step frees what it can.
  Placement Place;
};
} // namespace

Value *AllocatorCall::bytes() {
  Value *Bytes = B.CreateZExt(Call.getArgOperand(Known.First), B.getInt64Ty());
  return clears() ? B.CreateMul(Bytes, Call.getArgOperand(Known.Second)) : Bytes;
}

Value *AllocatorCall::clear(Value *Block, Value *Bytes) {
  B.CreateMemSet(Block, B.getInt8(0), Bytes, Align(Word));
  return Block;
}

/// Makes the call again, with the size of a shadow: perhaps for another block, or to the `operator
/// new` that returns null.
Value *AllocatorCall::repeat(Value *Block, bool WithoutThrowing) {
  Values Arguments(Call.args());
  if (Block)
    Arguments[Known.First] = Scale > 1 ? createFirstDirection(B, Block) : Block;
  if (Known.allocates() || isSizedDelete(Call)) {
    Value *&Size = Arguments[Known.allocates() ? Known.First : 1];
    Size = createScaledSize(B, Size, Scale);
  }
  if (WithoutThrowing)
    Arguments.push_back(Call.getModule()->getOrInsertGlobal("_ZSt7nothrow", B.getInt8Ty()));
  CallInst *Again =
      WithoutThrowing ? callRoutine(B, (symbol() + NoThrowSuffix).str(), Call.getType(), Arguments)
                      : B.CreateCall(Call.getFunctionType(), Call.getCalledOperand(), Arguments);
  if (Call.hasFnAttr(Attribute::Builtin))
    Again->addFnAttr(Attribute::Builtin);
  return Again;
}

/// Null where the allocation is not to be tried.
Value *AllocatorCall::isRefused() {
  if (Known.K != LibraryFunction::Allocate || marks::Temporary.isOn(Call))
    return nullptr;
  Value *First = Call.getArgOperand(Known.First);
  return Machine.refuses(B, Arena ? Arena : Constant::getNullValue(B.getPtrTy()),
                         clears() ? createArrayBytes(B, First, Call.getArgOperand(Known.Second))
                                  : First);
}

/// A function that takes the arguments of an `operator new` and a condition. If that holds, it lets
/// the operator fail in its own way, with the program's handler.
Function &AllocatorCall::wrapper(bool Allocates) const {
  Module &M = *Call.getModule();
  bool IsBuiltin = Call.hasFnAttr(Attribute::Builtin);
  const char *Variant = !Allocates ? ".only" : IsBuiltin ? ".builtin" : "";
  SmallVector<Type *> Types(Call.getFunctionType()->params());
  Types.push_back(Type::getInt1Ty(M.getContext()));
  auto &F = *cast<Function>(M.getOrInsertFunction((symbol() + ".checked" + Variant).str(),
                                                  FunctionType::get(Call.getType(), Types, false))
                                .getCallee());
  if (!F.isDeclaration())
    return F;
  F.setLinkage(GlobalValue::InternalLinkage);
  F.addFnAttr(Attribute::AlwaysInline);
  Values Arguments(make_pointer_range(F.args()));
  Value *Refused = Arguments.pop_back_val();
  IRBuilder<> In(BasicBlock::Create(M.getContext(), "", &F));
  auto CallOperator = [&](Attribute::AttrKind Kind) {
    CallInst *New = In.CreateCall(Call.getFunctionType(), Call.getCalledOperand(), Arguments);
    New->addFnAttr(Kind);
    return New;
  };
  ReturnInst *Return = In.CreateRet(Constant::getNullValue(Call.getType()));
  In.SetInsertPoint(
      SplitBlockAndInsertIfThen(Refused, Return->getIterator(), /*Unreachable=*/true));
  CallOperator(Attribute::NoBuiltin);
  Machine.failIf(In, In.getTrue(), OutOfMemory);
  In.SetInsertPoint(Return);
  if (Allocates)
    Return->setOperand(0, CallOperator(IsBuiltin ? Attribute::Builtin : Attribute::NoBuiltin));
  return F;
}

/// The caller erases `Call`.
CallBase &AllocatorCall::callWrapper(Value *Refused, bool Allocates) const {
  Values Arguments(Call.args());
  Arguments.push_back(Refused);
  return *createCallInPlaceOf(Call, &wrapper(Allocates), Arguments);
}

/// Has checkpointing note a call to the program's allocator, and returns what takes its place.
CallBase &AllocatorCall::track(CallBase &Allocation, Value *Bytes, KinaseBlockKind Kind) {
  if (!Facts.Replay.IsTracked)
    return Allocation;
  Value *Release = Facts.Replay.IsOwned ? plainReleaseFor(B, Symbol) : nullptr;
  return Hooks.track(Allocation, Bytes, clears(), Facts.Replay.IsState ? Kind : KinaseStepLocal,
                     Release);
}

/// Makes room for the shadow in the block itself.
Value *AllocatorCall::allocateWithin() {
  Value *Bytes = roundUp(B, bytes(), MallocAlignment);
  Call.setArgOperand(Known.First, B.CreateMul(Bytes, B.getInt64(1 + Width)));
  setInsertPointAfter(B, Call);
  Value *Before = B.CreateAdd(createDirectionNumber(B, Width), B.getInt64(1));
  return clear(B.CreatePtrAdd(&Call, B.CreateMul(Bytes, Before)), Bytes);
}

Value *AllocatorCall::allocateBeside() {
  Value *Refused = isRefused(), *Own = bytes();
  bool Throws = failsByThrowing() && !Machine.isGpu();
  setInsertPointAfter(B, Call);
  Value *Block = &Call;
  if (Refused && !Throws) {
    Block = B.Insert(SelectInst::Create(Refused, Constant::getNullValue(Call.getType()), &Call));
    Call.replaceUsesWithIf(Block, [&](Use &U) { return U.getUser() != Block; });
  }
  Value *Shadow = markPerDirection(
      &track(*cast<CallBase>(repeat(nullptr, /*WithoutThrowing=*/Throws)), Own, KinaseShadows),
      Width);
  if (!Known.isReleasedUnseen())
    Machine.failIf(B, B.CreateAnd(B.CreateIsNull(Shadow), B.CreateIsNotNull(Block)), OutOfMemory);
  Value *Bytes = createScaledSize(B, Own, Scale);
  if (!clears())
    B.CreateMemSet(Shadow, B.getInt8(0),
                   Throws ? Bytes : B.CreateSelect(B.CreateIsNull(Shadow), B.getInt64(0), Bytes),
                   Align(1));
  if (Facts.Handover.Notes)
    Handover.noteMade(Call, symbol(), Shadow, Bytes, Facts.Handover.Holds);
  CallBase *Primal = &Call;
  if (Refused && Throws) {
    Primal = &callWrapper(Refused, /*Allocates=*/true);
    Call.replaceAllUsesWith(Primal);
    Call.eraseFromParent();
  }
  track(*Primal, Own, KinaseValues);
  return Shadow;
}

/// A shadow comes cleared.
Value *AllocatorCall::allocateInArena(Value *Bytes, KinaseBlockKind Kind) {
  // Arrays start on a cache line, so that no vector access spans two.
  constexpr uint64_t ShortestAligned = 256;
  Value *Alignment = Known.Alignment != LibraryFunction::None
                         ? Call.getArgOperand(Known.Alignment)
                         : B.CreateSelect(B.CreateICmpULT(Bytes, B.getInt64(ShortestAligned)),
                                          B.getInt64(MallocAlignment), B.getInt64(CacheLine));
  bool IsCopy = marks::Temporary.isOn(Call);
  Machine.reportBytes(
      B, Arena, [&] { return Bytes; }, Call,
      IsCopy ? "a row that is read many times is copied, with its shadow"
             : "each block that is allocated here stays until the request ends, with its shadow",
      IsCopy ? "keep the row in an array of its own that is not overwritten"
             : "allocate it once, outside the loops");
  if (Facts.Replay.IsState)
    return Hooks.allocate(B, Bytes, Alignment, Kind);
  Value *Block = Machine.allocate(B, Arena, Bytes, Alignment);
  return Kind == KinaseValues ? Block : clear(markPerDirection(Block, Width), Bytes);
}

Value *AllocatorCall::shadowInArena(Value *BlockBytes) {
  return allocateInArena(createScaledSize(B, BlockBytes, Scale),
                         Facts.Replay.HoldsOnlyFloats ? KinaseOnlyAdjoints : KinaseShadows);
}

Value *AllocatorCall::moveToArena() {
  Value *Bytes = bytes(), *Refused = isRefused();
  bool Throws = Refused && failsByThrowing();
  if (Throws)
    setInsertPointAfter(B, callWrapper(std::exchange(Refused, nullptr), /*Allocates=*/false));
  if (Refused)
    Bytes = B.CreateSelect(Refused, B.getInt64(0), Bytes);
  Value *Shadow = shadowInArena(Bytes);
  Value *Block = allocateInArena(Bytes, KinaseValues);
  if (clears())
    clear(Block, Bytes);
  Call.replaceAllUsesWith(
      Refused ? B.CreateSelect(Refused, Constant::getNullValue(Call.getType()), Block) : Block);
  Throws ? void(Call.eraseFromParent()) : eraseKeepingEdges(Call);
  return Shadow;
}

Value *AllocatorCall::allocate() {
  if (Place == Placement::Arena)
    return moveToArena();
  if (Place == Placement::Beside)
    return Known.K == LibraryFunction::AllocateThrown ? allocateWithin() : allocateBeside();
  Value *Own = bytes(), *Bytes = Own, *Shadow = nullptr;
  setInsertPointAfter(B, Call);
  if (!Known.isReleasedUnseen() && !failsByThrowing() && !marks::Temporary.isOn(Call))
    Bytes = B.CreateSelect(B.CreateIsNull(&Call), B.getInt64(0), Bytes);
  if (Place != Placement::None)
    Shadow = IsDummy ? createDummyShadow(B, &Call) : shadowInArena(Bytes);
  track(Call, Own, KinaseValues);
  return Shadow;
}

void AllocatorCall::defer(Value *Block) {
  Values Arguments(drop_begin(Call.args(), Known.First));
  Arguments.front() = Block;
  // An inner request's deferred release names its function just before the block.
  Value *Release = Known.First ? Call.getArgOperand(Known.First - 1) : Call.getCalledOperand();
  if (Facts.Replay.IsTracked)
    Hooks.release(B, Release, Arguments, /*IsLasting=*/true);
  else
    Machine.releaseOnClose(B, Arena, Release, Arguments);
}

void AllocatorCall::release(Value *Shadow) {
  // Checkpointing forgets a block when it is released, so the note comes first.
  if (Facts.Handover.Notes)
    Handover.noteFreed(Call, Shadow, Facts.Handover.Holds);
  if (Place == Placement::Beside)
    Arena ? defer(Shadow) : void(repeat(Shadow));
  else if (Place != Placement::None && Facts.Replay.IsState)
    Hooks.release(B, nullptr, Shadow, /*IsLasting=*/true);
  if (Facts.Deferred)
    defer(Call.getArgOperand(Known.First));
  else if (Facts.Replay.IsTracked)
    Hooks.release(B, Place == Placement::Arena ? nullptr : Call.getCalledOperand(),
                  Values(Call.args()), /*IsLasting=*/false);
  if (Facts.Deferred || Facts.Replay.IsTracked || Place == Placement::Arena)
    eraseKeepingEdges(Call);
}

/// Makes a bound on a block's size hold for its shadow too.
void AllocatorCall::measure(Value *Shadow) {
  auto SizeOf = [&](Value *Block) {
    return Facts.Replay.IsTracked ? Hooks.steadySize(B, Block, repeat(Block)) : repeat(Block);
  };
  Value *Own = Facts.Replay.IsTracked ? SizeOf(Call.getArgOperand(0)) : repeat();
  Value *Other = Place == Placement::Beside ? SizeOf(Shadow) : Own;
  if (Width > 1)
    Other = B.CreateIntMinReduce(createJoin(B, Other, Width));
  Call.replaceAllUsesWith(B.CreateBinaryIntrinsic(Intrinsic::umin, Own, Other));
  eraseKeepingEdges(Call);
}

// The next three repeat the operations of Note [Counted blocks] for the shadows of views.

Value *AllocatorCall::allocateCounted() {
  setInsertPointAfter(B, Call);
  Value *Header = B.getInt64(kokkos::headerBytes(*Call.getModule()));
  Value *Bytes = Call.getArgOperand(Known.First), *Record = nullptr, *Block = nullptr;
  auto Link = [&] { return B.CreatePtrAdd(Record, B.getInt64(kokkos::BlockOffset)); };
  auto InArena = [&](Value *Size) {
    return markPerDirection(Machine.allocate(B, Arena, Size, B.getInt64(CacheLine)), Width);
  };
  if (Facts.Place == Placement::Beside) {
    Record = markPerDirection(repeat(), Width);
    Block = B.CreateLoad(B.getPtrTy(), Link());
  } else {
    Record = clear(InArena(B.getInt64(CacheLine)), B.getInt64(CacheLine));
    Block = InArena(B.CreateAdd(Header, Bytes));
    B.CreateStore(Block, Link());
  }
  Value *Elements = clear(B.CreatePtrAdd(Block, Header), Bytes);
  if (Facts.Handover.Notes)
    Handover.noteMade(Call, "", Elements, Bytes, Facts.Handover.Holds);
  return Record;
}

/// The reverse sweep may read the elements again, and adds to their shadows.
void AllocatorCall::destroyCounted(Value *Shadow) {
  defer(Call.getArgOperand(Known.First));
  if (Facts.Handover.Notes) {
    Value *Header = B.getInt64(kokkos::headerBytes(*Call.getModule()));
    Value *IsKept = B.CreateIsNull(Shadow);
    Value *Record = Machine.spareIf(B, IsKept, Shadow, /*Written=*/false);
    auto Member = [&](Type *Ty, uint64_t Offset) {
      return B.CreateLoad(Ty, B.CreatePtrAdd(Record, B.getInt64(Offset)));
    };
    Value *Elements = B.CreatePtrAdd(Member(B.getPtrTy(), kokkos::BlockOffset), Header);
    Handover.noteFreedView(
        Call, B.CreateSelect(IsKept, Constant::getNullValue(B.getPtrTy()), Elements),
        B.CreateSub(Member(B.getInt64Ty(), kokkos::SizeOffset), Header), Facts.Handover.Holds);
  }
  if (Facts.Place == Placement::Beside)
    defer(Shadow);
  eraseCall(Call);
}

Value *AllocatorCall::count(Value *Shadow) {
  setInsertPointAfter(B, Call);
  Instruction *Again = B.Insert(Call.clone());
  Again->setOperand(Known.First, Shadow);
  if (symbol() == kokkos::ExpectNoneName)
    Again->setOperand(
        1, Machine.text(B, runTimeMessage({&Call,
                                           "the function assigns to a view that is empty or "
                                           "unmanaged, but whose shadow owns memory",
                                           "allocate the view like its shadow, or neither"})));
  return Again;
}

Value *AllocatorCall::emit(Value *Shadow) {
  if (Known.allocates())
    return Known.isCounted() ? allocateCounted() : allocate();
  if (Known.isCounted() && !Facts.Deferred)
    return count(Shadow);
  if (Known.isCounted())
    destroyCounted(Shadow);
  else if (Known.K == LibraryFunction::BlockSize)
    measure(Shadow);
  else if (Known.K == LibraryFunction::Note)
    repeat(Shadow);
  else
    release(Shadow);
  return nullptr;
}

Value *shadowAllocatorCall(const Emission &E, Value *Arena, CallBase &Call, const ValueFacts &Facts,
                           Value *Shadow) {
  return AllocatorCall(E, Arena, Call, Facts).emit(Shadow);
}

} // namespace kinase
