// A first half records its run in one of two ways.
//  - As a log that is replayed (SplitReplay.h). That serves both modes and any width, any number of
//    times, and the shadows need not exist before the second half. It is tried first.
//  - As the forward sweep of a gradient (SplitSweeps.h). That serves every function,
//    but only reverse mode, and only with the shadows that the first half was given.
#include "Driver/Split.h"

#include "Driver/ChosenFunctions.h"
#include "Driver/Derivatives.h"
#include "Driver/Replacement.h"
#include "Driver/SplitReplay.h"
#include "Driver/SplitSweeps.h"
#include "Driver/SplitTape.h"
#include "Rules/OpenMPRoutines.h"
#include "Support/Functions.h"
#include "VectorMode/Calls.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

SecondHalves::SecondHalves(Module &M) {
  for (Function &F : M)
    for (CallBase *Call : requestsIn(F)) {
      EntryPoint Kind = entryPointOf(*cast<Function>(Call->getCalledOperand()));
      if (!isSecondHalf(Kind) || targetOperand(*Call) >= Call->arg_size())
        continue;
      Mode Asked = Kind == EntryPoint::SplitTangent ? Mode::Forward : Mode::Reverse;
      auto &Known = Modes[Call->getArgOperand(targetOperand(*Call))];
      if (!is_contained(Known, Asked))
        Known.push_back(Asked);
    }
}

SmallVector<Mode, 2> SecondHalves::modesOf(const Function &Target) const {
  return Modes.contains(&Target) ? Modes.lookup(&Target) : SmallVector<Mode, 2>{Mode::Reverse};
}

/// The start of a record: the descriptor, and the head of the annex if there is one.
static uint64_t headOf(const Replay &Log) { return Log.hasAnnex() ? 2 * TapeWord : TapeWord; }

static void releaseAnnex(IRBuilderBase &B, Value *Annex) {
  callRoutine(B, "kinase_log_release", B.getVoidTy(), Annex);
}

namespace {
class Splitter {
public:
  Splitter(const Request &R, Function &Normal, const SplitContext &C)
      : R(R), Normal(Normal), C(C), Modes(C.Wanted.modesOf(*R.Target)), B(Normal.getContext()) {}
  Error serve();

private:
  struct Analysed {
    Config Asked;
    ProgramFacts Program;
  };

  Config ask(Function &F, Mode M) const;
  Error fail(ArrayRef<Problem> Problems) const;
  Expected<Function *> createReplayingHalf(const Replay &Log, const Analysed &Player);
  Error serveByReplay(const Replay &Log, const std::deque<Analysed> &Players);
  Error serveBySweeps();

  const Request &R;
  Function &Normal;
  const SplitContext &C;
  SmallVector<Mode, 2> Modes;
  IRBuilder<> B;
};
} // namespace

Config Splitter::ask(Function &F, Mode M) const {
  Request Second = R;
  Second.M = M;
  Second.Kind = M == Mode::Forward ? EntryPoint::SplitTangent : EntryPoint::SplitAdjoint;
  Second.WantsResult = false;
  Config Q = Second.ask(F);
  if (C.Machine.isGpu())
    Q.Threads = Concurrency::Threads;
  return Q;
}

Error Splitter::fail(ArrayRef<Problem> Problems) const {
  reportForRequest(Problems, *R.Call, &C.Machine);
  dropRequest(*R.Call);
  return Error::success();
}

/// Gives each pointer a primal that tells whether it is active: one that differs from its shadow,
/// or is the same and can be read.
static void inventPrimals(IRBuilderBase &B, MutableArrayRef<Bundle> Lanes,
                          const FunctionFacts &Facts, const Target &Machine) {
  for (auto [Index, Given] : enumerate(Values(Lanes.front().Primals))) {
    if (!Given->getType()->isPointerTy() || !Facts.Parameters[Index].hasPointer())
      continue;
    Value *Other = B.CreatePtrAdd(Lanes.front().Shadows[Index], B.getInt64(1));
    Value *IsMissing = B.CreateIsNull(Given), *HasNoShadow = B.getFalse();
    for (const Bundle &Lane : Lanes)
      HasNoShadow = B.CreateOr(HasNoShadow, B.CreateIsNull(Lane.Shadows[Index]));
    Value *NeedsZeros = B.CreateAnd(IsMissing, HasNoShadow);
    Value *Zeros = Machine.spareIfConstant(B, Other, B.CreateSelect(NeedsZeros, Other, Given),
                                           /*Written=*/false);
    Value *Primal = B.CreateSelect(NeedsZeros, Zeros, B.CreateSelect(IsMissing, Other, Given));
    for (Bundle &Lane : Lanes) {
      Lane.Primals[Index] = Primal;
      Lane.Shadows[Index] =
          B.CreateSelect(B.CreateIsNull(Lane.Shadows[Index]), Primal, Lane.Shadows[Index]);
    }
  }
}

Expected<Function *> Splitter::createReplayingHalf(const Replay &Log, const Analysed &Player) {
  const Config &Q = Player.Asked;
  DerivativeKey Key = {Player.Program.Root, Q.M, /*Split=*/Q.M == Mode::Forward, Q.NeedsResult,
                       R.Width};
  Derivatives Maker(C.Machine, C.Analyses, R.Width);
  for (GlobalVariable *Global : Player.Program.Globals)
    Maker.shadowOf(*Global);
  Expected<Function *> Entry = Maker.createEntry(Key, Q.Parameters);
  if (!Entry)
    return Entry;
  SecondHalf Half(R, Q.M, B);
  inventPrimals(B, Half.arguments(), *Key.Facts, C.Machine);
  Value *Entries = B.CreatePtrAdd(Half.record(), B.getInt64(headOf(Log)));
  for (Bundle &Lane : Half.arguments())
    Lane.Primals.push_back(Entries);
  Signature Own = firstSignature(Key);
  Value *Call = B.CreateCall(*Entry, flattenLanes(Own, Half.arguments()));
  if (Log.hasAnnex()) {
    Value *Annex = B.CreateAlignedLoad(
        B.getPtrTy(), B.CreatePtrAdd(Half.record(), B.getInt64(TapeWord)), Align(1));
    releaseAnnex(B, B.CreateSelect(Half.isKept(), Constant::getNullValue(B.getPtrTy()), Annex));
  }
  return &Half.finish(B, resultsOfLanes(B, Own, Call, R.Width));
}

Error Splitter::serveByReplay(const Replay &Log, const std::deque<Analysed> &Players) {
  Function *Reverse = nullptr, *Tangent = nullptr;
  for (const Analysed &Player : Players)
    if (Error E = createReplayingHalf(Log, Player)
                      .moveInto(Player.Asked.M == Mode::Forward ? Tangent : Reverse))
      return E;
  FirstHalf Half(R);
  IRBuilder<> &In = Half.builder();
  StructType *BufferType = Replay::bufferType(In.getContext());
  Value *Buffer = In.CreateAlloca(BufferType);
  Value *Size = In.CreateStructGEP(BufferType, Buffer, 1);
  Value *Bytes = In.getInt64(headOf(Log) + Log.mostBytes().value_or(0));
  // A log without a bound starts as long as the last one was, so it seldom has to grow.
  GlobalVariable *LastSize = nullptr;
  if (!Log.mostBytes()) {
    LastSize =
        new GlobalVariable(*Normal.getParent(), In.getInt64Ty(), /*isConstant=*/false,
                           GlobalValue::InternalLinkage, cast<Constant>(Bytes), "kinase.log.size");
    Bytes = In.CreateLoad(In.getInt64Ty(), LastSize);
    cast<LoadInst>(Bytes)->setAtomic(AtomicOrdering::Monotonic);
  }
  Value *Spills = Log.mostBytes() ? In.CreateICmpUGT(Bytes, Half.room()) : In.getTrue();
  Value *Annex = createLocal(In, In.getPtrTy()), *None = Constant::getNullValue(In.getPtrTy());
  In.CreateStore(None, Annex);
  for (auto [Index, V] : enumerate(Values{Half.place(), Bytes, Annex, None}))
    In.CreateStore(V, In.CreateStructGEP(BufferType, Buffer, Index));
  Function &F = *In.GetInsertBlock()->getParent();
  auto *Spill = BasicBlock::Create(In.getContext(), "spill", &F);
  auto *Run = BasicBlock::Create(In.getContext(), "run", &F);
  In.CreateCondBr(Spills, Spill, Run);
  In.SetInsertPoint(Spill);
  In.CreateStore(createHeapBlock(In, Bytes, C.Machine), Buffer);
  In.CreateBr(Run);

  In.SetInsertPoint(Run);
  Values Arguments = packArguments(In, *Normal.getFunctionType(), Half.arguments().Primals);
  Arguments.push_back(Buffer);
  Bundle Results;
  Results.Primals = Results.Shadows =
      unpack(In, In.CreateCall(&Log.createRecorder(headOf(Log), C.Machine), Arguments));
  if (LastSize)
    In.CreateStore(In.CreateLoad(In.getInt64Ty(), Size), LastSize)
        ->setAtomic(AtomicOrdering::Monotonic);
  // A record that is in place overwrites its own address.
  Value *Record = In.CreateLoad(In.getPtrTy(), Buffer);
  In.CreateAlignedStore(Record, Half.place(), Align(1));
  In.CreateAlignedStore(createDescriptor(R, Reverse, Tangent), Record, Align(1));
  if (Log.hasAnnex())
    In.CreateAlignedStore(In.CreateLoad(In.getPtrTy(), Annex),
                          In.CreatePtrAdd(Record, In.getInt64(TapeWord)), Align(1));
  Half.finish(Results, [&](IRBuilderBase &Exit) {
    Exit.CreateFree(Exit.CreateSelect(Spills, Exit.CreateLoad(Exit.getPtrTy(), Buffer), None));
    if (Log.hasAnnex())
      releaseAnnex(Exit, Exit.CreateLoad(Exit.getPtrTy(), Annex));
  });
  Half.replaceRequest();
  if (Log.hasAnnex())
    linkLogRuntime(*Normal.getParent());
  return Error::success();
}

Error Splitter::serveBySweeps() {
  Config Q = ask(Normal, Mode::Reverse);
  Q.Split = Q.NeedsResult = true;
  ProgramFacts Program = C.Analyze(Q);
  if (!Program.Problems.empty())
    return fail(Program.Problems);
  return replaceByForwardSweep(R, Q, Program, C);
}

Error Splitter::serve() {
  Replay Log(Normal, C.Registered, Modes, C.Analyses);
  std::deque<Analysed> Players;
  std::optional<Problem> Obstacle;
  if (R.returnsTangent())
    Obstacle = {R.Call, "returns a pointer with its shadow", ""};
  // Only sweeps are left to try, and they may not serve.
  const char *Need = is_contained(Modes, Mode::Forward) ? "__enzyme_fwdsplit"
                     : R.Width > 1                      ? "a split request with a width"
                     : R.Target->hasStructRetAttr()     ? "a split request for a result in memory"
                                                        : nullptr;
  for (Mode M : Modes) {
    if (Obstacle)
      break;
    Replay::Player Player = Log.createPlayer();
    Analysed &A = Players.emplace_back(Analysed{ask(*Player.F, M), {}});
    A.Asked.Parameters.emplace_back();
    A.Program = C.Analyze(A.Asked);
    if (!A.Program.Problems.empty())
      return Need ? fail(A.Program.Problems) : serveBySweeps();
    Obstacle = A.Program.Root->F == Player.F
                   ? Log.silence(Player, A.Program, M)
                   : Problem{R.Call, "keeps active data in memory that has no shadow", ""};
  }
  if (!Obstacle)
    return serveByReplay(Log, Players);
  if (!Need)
    return serveBySweeps();
  Obstacle->Cause =
      inQuotes(*R.Target) + " " + Obstacle->Cause + ", which " + Need + " can't record";
  Obstacle->Cure = "use __enzyme_fwddiff or __enzyme_autodiff, or do this outside the function";
  return fail(*Obstacle);
}

static Error serveTapeSize(const Request &R, Function &Normal, const SplitContext &C) {
  if (!R.Call->getType()->isIntegerTy())
    return refuse("__enzyme_augmentsize is declared to return " + describeType(*R.Call->getType()),
                  "declare it to return an integer");
  Replay Log(Normal, C.Registered, C.Wanted.modesOf(*R.Target), C.Analyses);
  uint64_t Bytes = alignTo(headOf(Log) + Log.mostBytes().value_or(0), TapeWord);
  R.Call->replaceAllUsesWith(ConstantInt::get(R.Call->getType(), Bytes));
  dropRequest(*R.Call);
  return Error::success();
}

Error serveFirstHalf(const Request &R, Function &Normal, const SplitContext &C) {
  Config Q = R.ask(Normal);
  Q.Split = true;
  if (Error E = C.Machine.adapt(Q, *R.Call, *R.Target))
    return E;
  return R.Kind == EntryPoint::TapeSize ? serveTapeSize(R, Normal, C)
                                        : Splitter(R, Normal, C).serve();
}

void serveSecondHalf(Request R, const Target &Machine) {
  R.Call = dropUnwindEdge(*R.Call);
  Replacer Carry(R);
  Carry.finish(callSecondHalf(R, Carry.builder(), Carry.arguments(), Machine));
}

} // namespace kinase
