// The calls to the run-time support, which each machine defines in C of its own.
#include "Target/Target.h"

#include "Rules/BitOperations.h"
#include "Rules/ChainRule.h"
#include "Support/Calls.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Options.h"

using namespace llvm;

namespace kinase {

void Target::accumulate(IRBuilderBase &B, Value *Shadow, Align Alignment, Value *Adjoint,
                        const AAMDNodes &Scopes, Concurrency Threads) const {
  if (Threads == Concurrency::Threads) {
    B.CreateAtomicRMW(AtomicRMWInst::FAdd, Shadow, Adjoint, Alignment, AtomicOrdering::Monotonic,
                      scopeOfSums())
        ->setAAMetadata(Scopes);
    return;
  }
  LoadInst *Old = B.CreateAlignedLoad(Adjoint->getType(), Shadow, Alignment);
  Old->setAAMetadata(Scopes);
  B.CreateAlignedStore(createSum(B, Old, Adjoint), Shadow, Alignment)->setAAMetadata(Scopes);
}

Value *Target::take(IRBuilderBase &B, Value *Shadow, Type *Ty, const AAMDNodes &Scopes) const {
  Type *Element = Ty->getScalarType();
  Value *Taken = PoisonValue::get(Ty);
  for (unsigned Index : seq(Ty->isVectorTy() ? cast<FixedVectorType>(Ty)->getNumElements() : 1)) {
    AtomicRMWInst *Old = B.CreateAtomicRMW(
        AtomicRMWInst::Xchg, Index ? B.CreateConstGEP1_64(Element, Shadow, Index) : Shadow,
        Constant::getNullValue(Element), MaybeAlign(), AtomicOrdering::Monotonic, scopeOfSums());
    Old->setAAMetadata(Scopes);
    Taken = Ty->isVectorTy() ? B.CreateInsertElement(Taken, Old, Index) : Old;
  }
  return Taken;
}

void Target::failIf(IRBuilderBase &B, Value *Condition, StringRef Message) const {
  callRoutine(B, "kinase_fail_if", B.getVoidTy(),
              {B.CreateZExt(Condition, B.getInt32Ty()), text(B, Message)});
}

Value *Target::spareIfConstant(IRBuilderBase &B, Value *Pointer, Value *Shadow,
                               bool Written) const {
  Value *IsConstant = B.CreateAnd(B.CreateICmpEQ(Pointer, Shadow), B.CreateIsNotNull(Pointer));
  return spareIf(B, IsConstant, Shadow, Written);
}

Value *Target::spareIf(IRBuilderBase &B, Value *Condition, Value *Otherwise, bool Written) const {
  Value *Spare = callRoutine(B, "kinase_spare_if", B.getPtrTy(),
                             {B.CreateZExt(Condition, B.getInt32Ty()), B.getInt32(Written)});
  return B.CreateSelect(Condition, Spare, Otherwise);
}

Value *Target::openArena(IRBuilderBase &B, Value *Memory) const {
  constexpr uint64_t Alignment = 16;
  if (!Memory) {
    Memory = createLocal(B, ArrayType::get(B.getInt8Ty(), arenaBytes()), "arena");
    cast<AllocaInst>(Memory)->setAlignment(Align(Alignment));
  }
  callRoutine(B, "kinase_arena_open", B.getVoidTy(), {Memory});
  // The report covers even an arena that only the rules of libraries use.
  if (options::TapeReport && !isGpu())
    callRoutine(B, "kinase_report_bytes", B.getVoidTy(),
                {Memory, B.getInt64(0), text(B, ""), B.getInt64(options::TapeReport)});
  return Memory;
}

Value *Target::openArenaBeside(IRBuilderBase &B, Value *Parent, const FunctionFacts &Facts) const {
  Value *Arena = openArena(B);
  if (Facts.BesideCheckpoints)
    callRoutine(B, "kinase_budget_share", B.getVoidTy(), {Arena, Parent});
  return Arena;
}

Value *Target::saveArena(IRBuilderBase &B, Value *Arena, Value *Wanted) const {
  return callRoutine(B, "kinase_arena_save", B.getPtrTy(),
                     {Arena, B.CreateZExt(Wanted, B.getInt32Ty())});
}

void Target::restoreArena(IRBuilderBase &B, Value *Arena, Value *Copy) const {
  callRoutine(B, "kinase_arena_restore", B.getVoidTy(), {Arena, Copy});
}

void Target::closeArena(IRBuilderBase &B, Value *Arena) const {
  callRoutine(B, "kinase_arena_close", B.getVoidTy(), {Arena});
}

Value *Target::allocate(IRBuilderBase &B, Value *Arena, Value *Bytes, Value *Alignment) const {
  return callRoutine(B, "kinase_arena_allocate", B.getPtrTy(), {Arena, Bytes, Alignment});
}

void Target::reportBytes(IRBuilderBase &B, Value *Arena, function_ref<Value *()> Bytes,
                         const Instruction &At, const Twine &What, StringRef Cure) const {
  if (!options::TapeReport || isGpu())
    return;
  std::string Text =
      (placeInUsersCode(At) + ": " + What + "\n" + std::string(18, ' ') + "avoid: " + Cure).str();
  callRoutine(B, "kinase_report_bytes", B.getVoidTy(),
              {Arena, Bytes(), text(B, Text), B.getInt64(options::TapeReport)});
}

Values operandsOfRelease(IRBuilderBase &B, Value *Arena, Value *Release,
                         ArrayRef<Value *> Arguments) {
  Values All = {Arena, Release, Arguments.front(), B.getInt64(0), B.getInt64(0)};
  for (auto [Word, Argument] : zip(drop_begin(All, 3), Arguments.drop_front()))
    Word = Argument->getType()->isIntegerTy() ? B.CreateZExt(Argument, B.getInt64Ty())
                                              : reinterpret(B, Argument, B.getInt64Ty());
  return All;
}

void Target::releaseOnClose(IRBuilderBase &B, Value *Arena, Value *Release,
                            ArrayRef<Value *> Arguments) const {
  callRoutine(B, "kinase_arena_defer", B.getVoidTy(),
              operandsOfRelease(B, Arena, Release, Arguments));
}

void Target::protectShadows(IRBuilderBase &B, const Bundle &Given) const {
  // Nothing is released unless some code so far has asked for that.
  if (M.getFunction("kinase_arena_defer") || M.getFunction("kinase_checkpoint_release"))
    for (Value *Shadow : Given.Shadows)
      if (Shadow && Shadow->getType()->isPointerTy())
        releaseOnClose(B, Given.Arena, Constant::getNullValue(B.getPtrTy()), Shadow);
}

Constant *Target::text(IRBuilderBase &B, StringRef Message) const {
  Constant *&Text = Messages[Message];
  if (!Text)
    Text = B.CreateGlobalString(Message, "kinase.message", 0, &M);
  return Text;
}

} // namespace kinase
