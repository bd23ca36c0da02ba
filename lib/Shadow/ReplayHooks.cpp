#include "Shadow/ReplayHooks.h"

#include "Core/CallRule.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Target/Budget.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace kinase {

static Value *isReplay(IRBuilderBase &B, Value *Arena) {
  return B.CreateIsNotNull(callRoutine(B, "kinase_checkpoint_is_replay", B.getInt32Ty(), Arena));
}

static Value *input(IRBuilderBase &B, Value *Arena, Value *Start, Value *Bytes) {
  return callRoutine(B, "kinase_checkpoint_input", B.getPtrTy(), {Arena, Start, Bytes});
}

/// Replaces a call by one to a new function, so that the branches around it leave the derivative's
/// control flow as it is. `Fill` gets the extras, and a copy of the call that is in no block yet.
static CallBase &wrapCall(CallBase &Call, ArrayRef<Value *> Extras,
                          function_ref<void(IRBuilderBase &, ArrayRef<Value *>, CallInst &)> Fill) {
  auto *Copy = isa<CallInst>(Call) ? cast<CallInst>(Call.clone())
                                   : createCallMatchingInvoke(cast<InvokeInst>(&Call));
  Copy->setDebugLoc(DebugLoc());
  Values Arguments(Extras);
  copy_if(Copy->operand_values(), std::back_inserter(Arguments), IsaPred<Instruction, Argument>);
  Function &F =
      *createFunctionLike(*Call.getFunction(), typeOfCall(Call.getType(), Arguments), ".replayed");
  F.removeFnAttr(Attribute::NoInline);
  F.addFnAttr(Attribute::AlwaysInline);
  if (Call.doesNotThrow())
    F.setDoesNotThrow();
  Argument *Next = F.arg_begin() + Extras.size();
  for (Use &Operand : Copy->operands())
    if (isa<Instruction, Argument>(Operand))
      Operand.set(Next++);
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  Fill(B, Values(make_pointer_range(F.args())), *Copy);
  return replaceCall(Call, &F, Arguments);
}

/// Goes on in a new block if the condition holds, and returns the block for when it does not.
static BasicBlock *branchOff(IRBuilderBase &B, Value *Condition) {
  Function *F = B.GetInsertBlock()->getParent();
  auto *Then = BasicBlock::Create(B.getContext(), "", F);
  auto *Else = BasicBlock::Create(B.getContext(), "", F);
  B.CreateCondBr(Condition, Then, Else);
  B.SetInsertPoint(Then);
  return Else;
}

static void skipInReplays(CallBase &Call, Value *Arena) {
  Type *Ty = Call.getType();
  bool IsUsed = !Call.use_empty();
  uint64_t Size = IsUsed ? Call.getDataLayout().getTypeStoreSize(Ty).getFixedValue() : 0;
  wrapCall(Call, Arena, [&](IRBuilderBase &B, ArrayRef<Value *> Given, CallInst &Copy) {
    Value *Result = IsUsed ? B.CreateAlloca(Ty) : nullptr;
    BasicBlock *Join = branchOff(B, B.CreateNot(isReplay(B, Given[0])));
    callRoutine(B, "kinase_checkpoint_effect", B.getVoidTy(), {Given[0], B.getInt32(1)});
    B.Insert(&Copy);
    callRoutine(B, "kinase_checkpoint_effect", B.getVoidTy(), {Given[0], B.getInt32(0)});
    if (IsUsed)
      B.CreateStore(&Copy, Result);
    B.CreateBr(Join);
    B.SetInsertPoint(Join);
    if (IsUsed)
      B.CreateRet(B.CreateAlignedLoad(Ty, input(B, Given[0], Result, B.getInt64(Size)), Align(1)));
    else
      Ty->isVoidTy() ? B.CreateRetVoid() : B.CreateRet(PoisonValue::get(Ty));
  });
}

void ReplayHooks::apply(Instruction &New, ReplayFacts::Kind Does) const {
  IRBuilder<> B(&New);
  auto *Bulk = dyn_cast<MemIntrinsic>(&New);
  if (Does == ReplayFacts::Effect) {
    skipInReplays(cast<CallBase>(New), Arena);
  } else if (Does == ReplayFacts::Output && Bulk) {
    Value *Length = Bulk->getLength();
    Bulk->setLength(
        B.CreateSelect(isReplay(B, Arena), Constant::getNullValue(Length->getType()), Length));
  } else if (Does == ReplayFacts::Output) {
    AllocaInst *Spare = createLocal(B, getLoadStoreType(&New), "spare");
    Spare->setAlignment(std::max(Spare->getAlign(), getLoadStoreAlignment(&New)));
    New.setOperand(1, B.CreateSelect(isReplay(B, Arena), Spare, New.getOperand(1)));
  } else if (Does == ReplayFacts::Input && Bulk) {
    auto *Copy = cast<MemTransferInst>(Bulk);
    Copy->setSource(
        input(B, Arena, Copy->getRawSource(), B.CreateZExt(Copy->getLength(), B.getInt64Ty())));
    Copy->setSourceAlignment(Align(1));
  } else if (Does == ReplayFacts::Input) {
    auto &Load = cast<LoadInst>(New);
    uint64_t Size = New.getDataLayout().getTypeStoreSize(Load.getType());
    Load.setOperand(0, input(B, Arena, Load.getPointerOperand(), B.getInt64(Size)));
    Load.setAlignment(std::min(Load.getAlign(), Align(MinAlign(Size, 16))));
    Load.dropUnknownNonDebugMetadata();
  }
}

void ReplayHooks::log(IRBuilderBase &B, Value *Start, Value *Bytes, int Kind, Value *Counts) {
  if (!Logger) {
    BasicBlock &Entry = B.GetInsertBlock()->getParent()->getEntryBlock();
    IRBuilder<> First(&Entry, Entry.begin());
    Logger = callRoutine(First, "kinase_checkpoint_logger", B.getPtrTy(), Arena);
  }
  if (Counts != B.getFalse())
    callRoutine(B, LogName, B.getVoidTy(),
                {Logger, Start, Bytes, B.getInt32(Kind), B.CreateZExt(Counts, B.getInt32Ty())});
}

void ReplayHooks::logOperands(CallBase &New, const ReplayFacts &Facts) {
  IRBuilder<> B(&New);
  SmallVector<CallRule::Extent> Extents = Facts.Measured->emitExtents(B, New);
  for (auto [Index, IsWritten] : Facts.Operands)
    if (auto [Start, Bytes] = Extents[Index]; Start)
      log(B, isa<AllocaInst>(Start) ? New.getArgOperand(Index) : Start, Bytes,
          IsWritten ? KinaseWrites : 0, B.getTrue());
}

void ReplayHooks::announceOutputs(CallBase &New, const ReplayFacts &Facts) const {
  IRBuilder<> B(&New);
  static_assert(int(ReplayFacts::State) == KinaseStateOutput &&
                int(ReplayFacts::Exposed) == KinaseExposedOutput);
  for (auto [Slot, Output] : enumerate(Facts.Outputs))
    callRoutine(
        B, "kinase_checkpoint_output", B.getVoidTy(),
        {Arena, B.getInt32(Slot + 1), New.getArgOperand(Output.first), B.getInt32(Output.second)});
}

Value *ReplayHooks::allocate(IRBuilderBase &B, Value *Bytes, Value *Alignment,
                             KinaseBlockKind Kind) const {
  return callRoutine(B, "kinase_checkpoint_allocate", B.getPtrTy(),
                     {Arena, Bytes, Alignment, B.getInt32(Kind)});
}

Value *ReplayHooks::allocateLocal(IRBuilderBase &B, Value *Bytes, Value *Alignment) const {
  return callRoutine(B, "kinase_checkpoint_local", B.getPtrTy(), {Arena, Bytes, Alignment});
}

CallBase &ReplayHooks::track(CallBase &Allocation, Value *Bytes, bool Clears, KinaseBlockKind Kind,
                             Value *Release) const {
  return wrapCall(Allocation, {Arena, Bytes},
                  [&](IRBuilderBase &B, ArrayRef<Value *> Given, CallInst &Copy) {
                    Value *Earlier = callRoutine(B, "kinase_checkpoint_reuse", B.getPtrTy(),
                                                 {Given[0], Given[1], B.getInt32(Clears)});
                    BasicBlock *Otherwise = branchOff(B, B.CreateIsNotNull(Earlier));
                    B.CreateRet(Earlier);
                    B.SetInsertPoint(Otherwise);
                    B.Insert(&Copy);
                    callRoutine(B, "kinase_checkpoint_born", B.getVoidTy(),
                                {Given[0], &Copy, Given[1], B.getInt32(Kind),
                                 Release ? Release : Constant::getNullValue(B.getPtrTy())});
                    B.CreateRet(&Copy);
                  });
}

void ReplayHooks::release(IRBuilderBase &B, Value *Release, ArrayRef<Value *> Arguments,
                          bool IsLasting) const {
  Values All = operandsOfRelease(B, Arena, Release ? Release : Constant::getNullValue(B.getPtrTy()),
                                 Arguments);
  All.push_back(B.getInt32(IsLasting));
  callRoutine(B, "kinase_checkpoint_release", B.getVoidTy(), All);
}

Value *ReplayHooks::steadySize(IRBuilderBase &B, Value *Block, Value *Told) const {
  return callRoutine(B, "kinase_checkpoint_size", B.getInt64Ty(), {Arena, Block, Told});
}

} // namespace kinase
