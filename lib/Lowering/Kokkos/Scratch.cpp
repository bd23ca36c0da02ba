// The library keeps a buffer for each thread, in which kernels leave partial results and teams have
// their scratch views. Nothing in it outlasts a launch. So each launch gets a block of its own
// instead, which has a shadow like any other, and a type that no other kernel muddles:
//
//     resize(bytes, ...);                    resize(bytes, ...);  block = allocate(threads *
//     bytes);
//     ... member.pool_reduce_local() ...     ... block + member.rank * bytes ...
//
// The block is passed down to the regions and the helpers that ask for the buffer.
#include "Lowering/Kokkos/Kokkos.h"
#include "Lowering/OpenMP/OpenMP.h"
#include "Rules/KokkosRoutines.h"
#include "Rules/OpenMPRoutines.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/EscapeEnumerator.h"

using namespace llvm;

namespace kinase {

using namespace kokkos;

namespace {
/// One part of the buffers.
struct BufferPart {
  /// The members that give its address and its size.
  StringLiteral Address, Size;
  /// The place of its size among the last four arguments of the call that resizes the buffers.
  unsigned Operand;
};

/// What stands for a part, in one function.
struct LaunchBlock {
  Value *Start, *BytesPerThread;
  bool HasThreads;
};
} // namespace

static constexpr BufferPart BufferParts[] = {
    {"Impl::HostThreadTeamData::pool_reduce_local", "Impl::HostThreadTeamData::pool_reduce_bytes",
     0},
    {"Impl::HostThreadTeamData::team_shared", "Impl::HostThreadTeamData::team_shared_bytes", 2}};

/// The operand that names the region or the helper of a launch that the instruction runs, or null.
static Use *helperOperand(Instruction &I) {
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return nullptr;
  Use &Operand = calledSymbol(I) == "__kmpc_fork_call" ? Call->getArgOperandUse(2)
                                                       : Call->getCalledOperandUse();
  const auto *Helper = dyn_cast<Function>(Operand);
  if (!Helper || Helper->isDeclaration())
    return nullptr;
  StringRef Name = nameOf(Helper->getName());
  bool IsHelper = openmp::isOutlinedRegion(*Helper) ||
                  is_contained({"Impl::ParallelFor::exec", "Impl::ParallelFor::exec_team",
                                "Impl::ParallelReduce::exec", "Impl::ParallelReduce::exec_team",
                                "Impl::HostThreadTeamMember::HostThreadTeamMember"},
                               Name);
  return IsHelper ? &Operand : nullptr;
}

static bool usesPart(Function &F, const BufferPart &Part) {
  return any_of(instructions(F), [&](Instruction &I) {
    Use *Helper = helperOperand(I);
    return nameOfCallee(I) == Part.Address ||
           (Helper && *Helper != &F && usesPart(*cast<Function>(Helper), Part));
  });
}

/// A function like `Helper` that also takes the start of a block and the bytes for each thread.
static Function &withBlockParameters(Function &Helper) {
  IRBuilder<> B(Helper.getContext());
  SmallVector<Type *> Types(Helper.getFunctionType()->params());
  Types.append({B.getPtrTy(), B.getInt64Ty()});
  Function &Wider =
      *Function::Create(FunctionType::get(Helper.getReturnType(), Types, false),
                        GlobalValue::InternalLinkage, Helper.getName(), Helper.getParent());
  Wider.setAttributes(Helper.getAttributes());
  ValueToValueMapTy Map;
  copyBody(Helper, Wider, Map);
  return Wider;
}

static Value *sliceOf(IRBuilderBase &B, const LaunchBlock &Block, Value *Member) {
  constexpr uint64_t RankOffset = 48;
  if (!Block.HasThreads)
    return Block.Start;
  Value *Rank = B.CreateLoad(B.getInt32Ty(), B.CreatePtrAdd(Member, B.getInt64(RankOffset)));
  Value *Words = B.CreateMul(B.CreateZExt(Rank, B.getInt64Ty()),
                             B.CreateLShr(Block.BytesPerThread, Log2_64(sizeof(uint64_t))));
  return B.CreateGEP(B.getInt64Ty(), Block.Start, Words);
}

static void substitute(Function &F, const BufferPart &Part, const LaunchBlock &Block) {
  for (CallBase *Call : callsNamed(F, {Part.Address, Part.Size})) {
    IRBuilder<> B(Call);
    eraseCall(*Call, Call->getType()->isPointerTy()
                         ? sliceOf(B, Block, Call->getArgOperand(0))
                         : B.CreateTrunc(Block.BytesPerThread, Call->getType()));
  }
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    Use *Helper = helperOperand(I);
    if (!Helper || !usesPart(*cast<Function>(Helper), Part))
      continue;
    Function &Wider = withBlockParameters(*cast<Function>(Helper));
    substitute(Wider, Part, {Wider.arg_end() - 2, Wider.arg_end() - 1, Block.HasThreads});
    auto &Call = cast<CallBase>(I);
    Helper->set(&Wider);
    Values Arguments(Call.args());
    Arguments.append({Block.Start, Block.BytesPerThread});
    FunctionCallee Callee = Call.isCallee(Helper) ? &Wider : Call.getCalledFunction();
    createCallInPlaceOf(Call, Callee, Arguments)->setAttributes(Call.getAttributes());
    Call.eraseFromParent();
  }
}

/// Allocates a block after `Resize`, and frees it wherever the launch ends.
static LaunchBlock allocateFor(CallBase &Resize, const BufferPart &Part, Function *CountThreads) {
  constexpr uint64_t CacheLine = 64;
  Function &Launch = *Resize.getCaller();
  IRBuilder<> B(Launch.getEntryBlock().getTerminator());
  Value *Held = createLocal(B, B.getPtrTy());
  B.SetInsertPoint(cast<Instruction>(Held)->getNextNode());
  B.CreateStore(Constant::getNullValue(B.getPtrTy()), Held);
  setInsertPointAfter(B, Resize);
  Value *Asked = Resize.getArgOperand(Resize.arg_size() - 4 + Part.Operand);
  Value *Each = B.CreateAnd(B.CreateAdd(Asked, B.getInt64(CacheLine - 1)), ~(CacheLine - 1));
  Value *Threads = CountThreads ? B.CreateZExt(B.CreateCall(CountThreads, Resize.getArgOperand(0)),
                                               B.getInt64Ty())
                                : B.getInt64(1);
  Value *Start = callRoutine(B, "aligned_alloc", B.getPtrTy(),
                             {B.getInt64(CacheLine), B.CreateMul(Each, Threads)});
  B.CreateStore(Start, Held);
  EscapeEnumerator Exits(Launch, "", /*HandleExceptions=*/false);
  while (IRBuilder<> *Exit = Exits.Next())
    callRoutine(*Exit, "free", B.getVoidTy(), Exit->CreateLoad(B.getPtrTy(), Held));
  return {Start, Each, CountThreads != nullptr};
}

static void replaceBuffers(Function &Launch) {
  auto Resizes = callsNamed(Launch, {"Impl::serial_resize_thread_team_data",
                                     "Impl::SerialInternal::resize_thread_team_data",
                                     "Impl::OpenMPInternal::resize_thread_data"});
  if (Resizes.size() != 1)
    return;
  bool HasThreads = nameOfCallee(*Resizes.front()).starts_with("Impl::OpenMPInternal");
  Function *CountThreads =
      HasThreads
          ? Launch.getParent()->getFunction("_ZNK6Kokkos4Impl14OpenMPInternal16thread_pool_sizeEv")
          : nullptr;
  for (const BufferPart &Part : BufferParts)
    if ((CountThreads || !HasThreads) && usesPart(Launch, Part))
      substitute(Launch, Part, allocateFor(*Resizes.front(), Part, CountThreads));
}

/// A team of one thread waits for nobody, and what it exchanges stays within one function.
static void lowerTeams(Function &Copy) {
  constexpr uint64_t ExchangedWords = 64;
  for (CallBase *Call : callsNamed(Copy, {"Impl::HostThreadTeamData::organize_team"})) {
    IRBuilder<> B(Call);
    std::string Message = runTimeMessage({Call, "a team of Kokkos has more than one thread",
                                          "give its TeamPolicy a team size of 1"});
    Value *IsLarger = B.CreateICmpSGT(Call->getArgOperand(1), B.getInt32(1));
    callRoutine(B, "kinase_fail_if", B.getVoidTy(),
                {B.CreateZExt(IsLarger, B.getInt32Ty()), B.CreateGlobalString(Message)});
  }
  for (CallBase *Call : callsNamed(Copy, {"Impl::HostThreadTeamData::team_rendezvous",
                                          "Impl::HostThreadTeamData::team_rendezvous_release"}))
    eraseCall(*Call, Call->use_empty() ? nullptr : ConstantInt::get(Call->getType(), 1));
  Value *Exchanged = nullptr;
  for (CallBase *Call : callsNamed(Copy, {"Impl::HostThreadTeamData::team_reduce",
                                          "Impl::HostThreadTeamData::team_reduce_local"})) {
    IRBuilder<> B(Call);
    if (!Exchanged)
      Exchanged = createLocal(B, ArrayType::get(B.getInt8Ty(), 8 * ExchangedWords));
    eraseCall(*Call, Exchanged);
  }
}

void kokkos::lowerScratch(Function &Copy) {
  replaceBuffers(Copy);
  lowerTeams(Copy);
  for (CallBase *Call : callsNamed(Copy, {"Impl::HostThreadTeamData::pool_rendezvous"}))
    redirectToModel(*Call, "meet_pool");
  for (CallBase *Call : callsNamed(Copy, {"Impl::HostThreadTeamData::pool_rendezvous_release"}))
    redirectToModel(*Call, "release_pool");
}

} // namespace kinase
