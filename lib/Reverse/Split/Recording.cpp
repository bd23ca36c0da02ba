#include "Reverse/Split/Recording.h"

#include "Rules/OpenMPRoutines.h"
#include "Support/Functions.h"
#include "VectorMode/Calls.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

/// The start of a record: the descriptor, and the head of the annex if there is one.
static uint64_t headOf(const Replay &Log) { return Log.hasAnnex() ? 2 * TapeWord : TapeWord; }

uint64_t tapeBytesFor(const Replay &Log) {
  return alignTo(headOf(Log) + Log.mostBytes().value_or(0), TapeWord);
}

static void releaseAnnex(IRBuilderBase &B, Value *Annex) {
  callRoutine(B, "kinase_log_release", B.getVoidTy(), Annex);
}

/// Gives each pointer a primal that tells whether it is active: one that differs from its shadow,
/// or is the same and can be read.
static void inventPrimals(IRBuilderBase &B, MutableArrayRef<Bundle> Directions,
                          const FunctionFacts &Facts, const Target &Machine) {
  for (auto [Index, Given] : enumerate(Values(Directions.front().Primals))) {
    if (!Given->getType()->isPointerTy() || !Facts.Parameters[Index].hasPointer())
      continue;
    Value *Other = B.CreatePtrAdd(Directions.front().Shadows[Index], B.getInt64(1));
    Value *IsMissing = B.CreateIsNull(Given), *HasNoShadow = B.getFalse();
    for (const Bundle &Direction : Directions)
      HasNoShadow = B.CreateOr(HasNoShadow, B.CreateIsNull(Direction.Shadows[Index]));
    Value *NeedsZeros = B.CreateAnd(IsMissing, HasNoShadow);
    Value *Zeros = Machine.spareIfConstant(B, Other, B.CreateSelect(NeedsZeros, Other, Given),
                                           /*Written=*/false);
    Value *Primal = B.CreateSelect(NeedsZeros, Zeros, B.CreateSelect(IsMissing, Other, Given));
    for (Bundle &Direction : Directions) {
      Direction.Primals[Index] = Primal;
      Direction.Shadows[Index] = B.CreateSelect(B.CreateIsNull(Direction.Shadows[Index]), Primal,
                                                Direction.Shadows[Index]);
    }
  }
}

Function &createReplayingUser(const SplitSignature &Split, const Replay &Log,
                              const DerivativeKey &Key, Function &OfPlayer, const Target &Machine) {
  IRBuilder<> B(OfPlayer.getContext());
  TapeUserBuilder User(Split, Key.M, B);
  inventPrimals(B, User.arguments(), *Key.Facts, Machine);
  Value *Entries = B.CreatePtrAdd(User.record(), B.getInt64(headOf(Log)));
  for (Bundle &Direction : User.arguments())
    Direction.Primals.push_back(Entries);
  Signature Own = firstSignature(Key);
  Value *Call = B.CreateCall(&OfPlayer, flattenDirections(Own, User.arguments()));
  if (Log.hasAnnex()) {
    Value *Annex = B.CreateAlignedLoad(
        B.getPtrTy(), B.CreatePtrAdd(User.record(), B.getInt64(TapeWord)), Align(1));
    releaseAnnex(B, B.CreateSelect(User.isKept(), Constant::getNullValue(B.getPtrTy()), Annex));
  }
  return User.finish(B, resultsOfDirections(B, Own, Call, Split.Width));
}

Function &createRecordingPrimal(const SplitSignature &Split, const Replay &Log,
                                Constant &Descriptor, const Target &Machine) {
  AugmentedPrimalBuilder Augmented(Split);
  IRBuilder<> &In = Augmented.builder();
  Function &F = *In.GetInsertBlock()->getParent();
  StructType *BufferType = Replay::bufferType(In.getContext());
  Value *Buffer = In.CreateAlloca(BufferType);
  Value *Size = In.CreateStructGEP(BufferType, Buffer, 1);
  Value *Bytes = In.getInt64(headOf(Log) + Log.mostBytes().value_or(0));
  // A log without a bound starts as long as the last one was, so it seldom has to grow.
  GlobalVariable *LastSize = nullptr;
  if (!Log.mostBytes()) {
    LastSize =
        new GlobalVariable(*F.getParent(), In.getInt64Ty(), /*isConstant=*/false,
                           GlobalValue::InternalLinkage, cast<Constant>(Bytes), "kinase.log.size");
    Bytes = In.CreateLoad(In.getInt64Ty(), LastSize);
    cast<LoadInst>(Bytes)->setAtomic(AtomicOrdering::Monotonic);
  }
  Value *Spills = Log.mostBytes() ? In.CreateICmpUGT(Bytes, Augmented.room()) : In.getTrue();
  Value *None = Constant::getNullValue(In.getPtrTy()), *Annex = storeInLocal(In, None);
  for (auto [Index, V] : enumerate(Values{Augmented.place(), Bytes, Annex, None}))
    In.CreateStore(V, In.CreateStructGEP(BufferType, Buffer, Index));
  auto *Spill = BasicBlock::Create(In.getContext(), "spill", &F);
  auto *Run = BasicBlock::Create(In.getContext(), "run", &F);
  In.CreateCondBr(Spills, Spill, Run);
  In.SetInsertPoint(Spill);
  In.CreateStore(createHeapBlock(In, Bytes, Machine), Buffer);
  In.CreateBr(Run);

  In.SetInsertPoint(Run);
  Values Arguments =
      packArguments(In, *Split.Primal.getFunctionType(), Augmented.arguments().Primals);
  Arguments.push_back(Buffer);
  Bundle Results;
  Results.Primals = Results.Shadows =
      unpack(In, In.CreateCall(&Log.createRecorder(headOf(Log), Machine), Arguments));
  if (LastSize)
    In.CreateStore(In.CreateLoad(In.getInt64Ty(), Size), LastSize)
        ->setAtomic(AtomicOrdering::Monotonic);
  // A record that is in place overwrites its own address.
  Value *Record = In.CreateLoad(In.getPtrTy(), Buffer);
  In.CreateAlignedStore(Record, Augmented.place(), Align(1));
  In.CreateAlignedStore(&Descriptor, Record, Align(1));
  if (Log.hasAnnex())
    In.CreateAlignedStore(In.CreateLoad(In.getPtrTy(), Annex),
                          In.CreatePtrAdd(Record, In.getInt64(TapeWord)), Align(1));
  return Augmented.finish(Results, [&](IRBuilderBase &Exit) {
    Exit.CreateFree(Exit.CreateSelect(Spills, Exit.CreateLoad(Exit.getPtrTy(), Buffer), None));
    if (Log.hasAnnex())
      releaseAnnex(Exit, Exit.CreateLoad(Exit.getPtrTy(), Annex));
  });
}

} // namespace kinase
