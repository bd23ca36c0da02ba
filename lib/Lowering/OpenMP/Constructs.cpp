// The constructs inside a region.
#include "Lowering/OpenMP/OpenMP.h"
#include "Rules/OpenMPRoutines.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace kinase {

using openmp::isOutlinedRegion;

bool openmp::isOutlinedRegion(const Function &F) {
  return sourceSymbol(F).contains("omp_outlined");
}

bool belongsInRegion(const CallBase &Call) {
  return !isFork(Call) && isOutlinedRegion(*Call.getCalledFunction());
}

/// The bounds of a chunk become values, so that its loop can be counted.
static void passChunkByValue(CallInst &Call, unsigned First) {
  constexpr unsigned Pointers = 4;
  StringRef Symbol = calledSymbol(Call);
  IRBuilder<> B(&Call);
  Type *Index = Symbol.ends_with("_8") || Symbol.ends_with("_8u") ? B.getInt64Ty() : B.getInt32Ty();
  SmallVector<Type *> Results = {B.getInt32Ty(), Index, Index, Index};
  Values Arguments(Call.args());
  for (unsigned Offset : seq(Pointers))
    Arguments[First + Offset] = B.CreateLoad(Results[Offset], Arguments[First + Offset]);
  if (!Call.getType()->isVoidTy())
    Results.push_back(Call.getType());
  CallInst *New = callRoutine(B, (ByValuePrefix + Symbol).str(),
                              StructType::get(B.getContext(), Results), Arguments);
  New->setOnlyAccessesInaccessibleMemory();
  Values Chunk = unpack(B, New);
  for (unsigned Offset : seq(Pointers))
    B.CreateStore(Chunk[Offset], Call.getArgOperand(First + Offset));
  eraseCall(Call, Chunk.back());
}

/// libomp chooses among three ways to combine. Here each thread always takes the lock.
static void reduceUnderLock(CallInst &Call, StringRef Routine) {
  constexpr uint64_t UnderLock = 1;
  IRBuilder<> B(&Call);
  callRoutine(B, Routine, B.getVoidTy(),
              {Call.getArgOperand(0), Call.getArgOperand(1), *std::prev(Call.arg_end())});
  eraseCall(Call, B.getInt32(UnderLock));
}

/// The thread that ran the `single` leaves the list of its variables in the team's mailbox, which
/// is the second parameter of the region.
static void copyThroughMailbox(CallInst &Call) {
  Argument *Mailbox = Call.getFunction()->getArg(1);
  Value *List = Call.getArgOperand(3);
  IRBuilder<> B(&Call);
  Value *Ran = B.CreateIsNotNull(Call.getArgOperand(5));
  auto Step = [&](Value *Condition, function_ref<void()> Action) {
    B.SetInsertPoint(SplitBlockAndInsertIfThen(Condition, &Call, /*Unreachable=*/false));
    Action();
    B.SetInsertPoint(&Call);
    callRoutine(B, "__kmpc_barrier", B.getVoidTy(), {Call.getArgOperand(0), Call.getArgOperand(1)});
  };
  Step(Ran, [&] { B.CreateStore(List, Mailbox); });
  Step(B.CreateNot(Ran), [&] {
    B.CreateCall(cast<Function>(Call.getArgOperand(4)),
                 {List, B.CreateLoad(B.getPtrTy(), Mailbox)});
  });
  Call.eraseFromParent();
}

/// To an outer derivative, what an inner team adds to shadows is an atomic update like any other.
static void lowerTeamOperation(CallInst &Call) {
  if (calledSymbol(Call).starts_with(AddPrefix))
    IRBuilder<>(&Call).CreateAtomicRMW(AtomicRMWInst::FAdd, Call.getArgOperand(2),
                                       Call.getArgOperand(3), MaybeAlign(),
                                       AtomicOrdering::Monotonic);
  Call.eraseFromParent();
}

static void lowerCall(CallInst &Call) {
  StringRef Symbol = calledSymbol(Call);
  if (Symbol.starts_with("kinase.team."))
    lowerTeamOperation(Call);
  else if (is_contained({"__kmpc_reduce", "__kmpc_reduce_nowait"}, Symbol))
    reduceUnderLock(Call, "__kmpc_critical");
  else if (is_contained({"__kmpc_end_reduce", "__kmpc_end_reduce_nowait"}, Symbol))
    reduceUnderLock(Call, "__kmpc_end_critical");
  else if (std::optional<unsigned> First = firstChunkOperand(Symbol))
    passChunkByValue(Call, *First);
  else if (Symbol == "__kmpc_copyprivate" && isOutlinedRegion(*Call.getFunction()))
    copyThroughMailbox(Call);
}

/// A `simd` loop promises that its iterations are independent, which those of its derivative may
/// not be, and asks for a warning if it stays scalar.
static void dropSimdPromise(Instruction &I) {
  MDNode *Hints = I.getMetadata(LLVMContext::MD_loop);
  if (Hints && (findOptionMDForLoopID(Hints, "llvm.loop.parallel_accesses") ||
                (I.getModule()->getModuleFlag("openmp") &&
                 findOptionMDForLoopID(Hints, "llvm.loop.vectorize.enable"))))
    I.setMetadata(
        LLVMContext::MD_loop,
        makePostTransformationMetadata(
            I.getContext(), Hints, {"llvm.loop.parallel_accesses", "llvm.loop.vectorize."}, {}));
}

/// Clang passes floats as integers, with the tag of one. Its promise about the mailbox is false.
static void dropFalsePromises(Function &Outlined) {
  for (Argument &A : Outlined.args()) {
    if (A.getArgNo() == 1)
      A.removeAttr(Attribute::NoAlias);
    for (User *U : A.users())
      if (isa<StoreInst>(U) && A.getType()->isIntegerTy())
        cast<StoreInst>(U)->setMetadata(LLVMContext::MD_tbaa, nullptr);
  }
}

void lowerOpenMP(Function &Copy) {
  SmallVector<CallBase *> Calls;
  for (Instruction &I : instructions(Copy)) {
    dropSimdPromise(I);
    StringRef Symbol = calledSymbol(I);
    if (Symbol.starts_with("__kmpc_") || Symbol.starts_with("kinase.team.") ||
        (isa<CallBase>(I) && findOpenMPRoutine(Symbol)))
      Calls.push_back(cast<CallBase>(&I));
  }
  for (CallBase *Call : Calls)
    lowerCall(*dropUnwindEdge(*Call));
  // The choice among the ways to reduce has become constant.
  if (!Calls.empty())
    removeUnreachableBlocks(Copy);
  if (isOutlinedRegion(Copy))
    dropFalsePromises(Copy);
  if (!Calls.empty())
    openmp::lowerRegions(Copy);
  // What is left is refused if its function has active data, which its callers' must not decide.
  if (any_of(instructions(Copy),
             [](Instruction &I) { return !unsupportedConstruct(calledSymbol(I)).empty(); }))
    keepOutOfLine(Copy);
}

} // namespace kinase
