// In reverse mode each thread of a fork leaves the frame of its augmented primal in an array. A
// team of the same size then runs the adjoint functions, and each thread leaves a record with the
// gradients of the floats that were passed by value. A thread's tape holds the chunks that it was
// given, so the reverse sweep retraces any schedule.
//
// The thread of a spawn runs its augmented primal in an arena of its own, and ends by leaving word
// of its adjoint function. Reversal.c starts that in its turn. The reverse of the spawn joins it,
// and takes the gradients of any floats that were passed by value.
#include "Core/Intrinsics.h"
#include "Library/Threads/Threads.h"
#include "Loops/Widener.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Shadow/Sums.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

static void markLaunch(CallBase &Call, TeamRole As) {
  if (As == TeamRole::Fork)
    markFork(Call);
  else
    markSpawn(Call, As == TeamRole::Spawn ? Launch::AtOnce : Launch::InReverse);
}

static void watchNext(IRBuilderBase &B, const FunctionFacts &Thread) {
  callRoutine(B, "kinase_thread_watch_next", B.getVoidTy(), B.CreateGlobalString(Thread.Unjoined));
}

namespace {
class GradientOfLaunch {
public:
  GradientOfLaunch(const Emission &E, Derivative Thread);
  Error define();

private:
  using Filler = function_ref<void(IRBuilderBase &, Values)>;
  void launch(IRBuilderBase &B, TeamRole As, ArrayRef<Value *> Arguments,
              const SmallBitVector &Varying, Filler Body);
  Value *launchAugmentedPrimal(IRBuilderBase &B, Value *Owner, Value *Words, Filler Body);
  Value *emitFork(IRBuilderBase &B);
  Values emitAdjointOfFork(IRBuilderBase &B, Value *Frame);
  Values sumGradients(IRBuilderBase &B, Value *Records, Value *Count) const;
  Value *emitSpawn(IRBuilderBase &B);
  Values emitAdjointOfSpawn(IRBuilderBase &B, Value *Frame) const;
  Value *gradientIn(IRBuilderBase &B, Value *Frame, unsigned Index) const;

  const Emission &E;
  Derivative Thread;
  Signature Forward, Reverse;
  /// The augmented primal's.
  Argument *Arena;
  /// The parameters that have gradients, and a struct of those. A spawn's are all pointers.
  SmallVector<unsigned> Floats;
  StructType *Record;
  Error Outcome = Error::success();
};
} // namespace

GradientOfLaunch::GradientOfLaunch(const Emission &E, Derivative Thread)
    : E(E), Thread(Thread), Forward(E.Key, Signature::AugmentedPrimal),
      Reverse(E.Key, Signature::Adjoint),
      Arena(cast<Argument>(Forward.arguments(*E.Functions.First).Arena)) {
  SmallVector<Type *> Members;
  for (const Argument &A : E.Key.Facts->F->args())
    if (E.Key.Facts->Parameters[A.getArgNo()].hasFloat()) {
      Floats.push_back(A.getArgNo());
      Members.push_back(A.getType());
    }
  Record = StructType::get(Arena->getContext(), Members);
}

/// Launches a new function that `Body` fills. Each direction has its own `Varying` arguments.
void GradientOfLaunch::launch(IRBuilderBase &B, TeamRole As, ArrayRef<Value *> Arguments,
                              const SmallBitVector &Varying, Filler Body) {
  Function &Task = *createFunctionLike(*Thread.First, typeOfCall(B.getVoidTy(), Arguments),
                                       As == TeamRole::Fork ? ".member" : ".thread");
  IRBuilder<> Inside(BasicBlock::Create(B.getContext(), "", &Task));
  Body(Inside, Values(make_pointer_range(Task.args())));
  Inside.CreateRetVoid();
  markLaunch(*B.CreateCall(&Task, Arguments), As);
  if (E.Key.Width > 1)
    setVaryingSignature(Task, {Varying, {}});
  if (!Outcome)
    Outcome = widen(Task, E.Key.Width).takeError();
}

/// Returns the frame: the team or the thread that owns it, and so many more words. `Body` gets the
/// augmented primal's arguments, with the owner for the arena, and then the frame.
Value *GradientOfLaunch::launchAugmentedPrimal(IRBuilderBase &B, Value *Owner, Value *Words,
                                               Filler Body) {
  Value *Word = B.getInt64(8);
  Value *Frame =
      E.Machine.allocate(B, Arena, B.CreateMul(B.CreateAdd(Words, B.getInt64(1)), Word), Word);
  B.CreateStore(Owner, Frame);
  Values Arguments(make_pointer_range(E.Functions.First->args()));
  Arguments[Arena->getArgNo()] = Owner;
  Arguments.push_back(Frame);
  SmallBitVector Varying = Forward.varying().Parameters;
  Varying.push_back(false);
  launch(B, E.Key.Team == TeamRole::Fork ? TeamRole::Fork : TeamRole::Spawn, Arguments, Varying,
         Body);
  return Frame;
}

// Forks.

static Value *ownElement(IRBuilderBase &B, Type *Ty, Value *Array) {
  return B.CreateInBoundsGEP(Ty, Array, callRoutine(B, "omp_get_thread_num", B.getInt32Ty()));
}

/// The frame of a fork has a word for the frame of each thread.
static Value *ownFrameIn(IRBuilderBase &B, Value *Frame) {
  return ownElement(B, B.getPtrTy(), B.CreateConstInBoundsGEP1_64(B.getPtrTy(), Frame, 1));
}

static void remarkOnTurns(const FunctionFacts &Region) {
  auto All = instructions(*Region.F);
  auto Located =
      find_if(All, [](Instruction &I) { return I.getDebugLoc() && I.getDebugLoc().getLine(); });
  if (Region.TakesTurns && Located != All.end())
    remark(*Located, "Turns",
           "the threads of this region take turns in the reverse sweep, as a rule or a long double "
           "adds to shadows that they share");
}

Value *GradientOfLaunch::emitFork(IRBuilderBase &B) {
  remarkOnTurns(*E.Key.Facts);
  Value *Capacity =
      callRoutine(B, "kinase_team_capacity", B.getInt32Ty(), E.Functions.First->getArg(0));
  Value *Team = callRoutine(B, "kinase_team_open", B.getPtrTy(),
                            {Arena, Capacity, B.getInt32(E.Key.Facts->Sites * E.Key.Width),
                             B.getInt32(E.Key.Facts->TakesTurns)});
  Value *Words = B.CreateZExt(Capacity, B.getInt64Ty());
  Value *Frame = launchAugmentedPrimal(B, Team, Words, [&](IRBuilderBase &B, Values Given) {
    Value *Own = ownFrameIn(B, Given.pop_back_val()), *&Member = Given[Arena->getArgNo()];
    Member = callRoutine(B, "kinase_team_enter", B.getPtrTy(), Member);
    if (Value *Left = Forward.results(B, B.CreateCall(Thread.First, Given)).Frame)
      B.CreateStore(Left, Own);
    callRoutine(B, "kinase_team_record_phase", B.getVoidTy(), Member);
  });
  callRoutine(B, "kinase_team_join", B.getVoidTy(), Team);
  return Frame;
}

/// In the order of the threads. There is at least one.
Values GradientOfLaunch::sumGradients(IRBuilderBase &B, Value *Records, Value *Count) const {
  BasicBlock *Before = B.GetInsertBlock();
  auto *Loop = BasicBlock::Create(B.getContext(), "", Before->getParent());
  B.CreateBr(Loop);
  B.SetInsertPoint(Loop);
  PHINode *Index = B.CreatePHI(B.getInt32Ty(), 2);
  Index->addIncoming(B.getInt32(0), Before);
  Summer Sums(B, E.Machine, E.Key.Facts->F->front().front());
  Values Gradients(E.Key.Facts->Parameters.size());
  for (auto [Field, Parameter] : enumerate(Floats)) {
    Type *Ty = Record->getElementType(Field);
    PHINode *Sum = PHINode::Create(Ty, 2, "", Loop->begin());
    Value *Term =
        B.CreateLoad(Ty, B.CreateInBoundsGEP(Record, Records, {Index, B.getInt32(Field)}));
    Gradients[Parameter] = Sums.add(Sum, Term, E.Key.Facts->Parameters[Parameter].FloatTy);
    Sum->addIncoming(Constant::getNullValue(Ty), Before);
    Sum->addIncoming(Gradients[Parameter], Loop);
  }
  Value *Next = B.CreateNSWAdd(Index, B.getInt32(1));
  Index->addIncoming(Next, Loop);
  auto *After = BasicBlock::Create(B.getContext(), "", Before->getParent());
  B.CreateCondBr(B.CreateICmpSLT(Next, Count), Loop, After);
  B.SetInsertPoint(After);
  return Gradients;
}

Values GradientOfLaunch::emitAdjointOfFork(IRBuilderBase &B, Value *Frame) {
  Value *Team = B.CreateLoad(B.getPtrTy(), Frame);
  Value *Size = callRoutine(B, "kinase_team_rewind", B.getInt32Ty(), Team);
  Value *Records =
      markPerDirection(B.CreateAlloca(Record, Floats.empty() ? nullptr : Size), E.Key.Width);
  Values Arguments = {Size, Team, Frame, Records};
  SmallBitVector Varying(Arguments.size());
  Varying.set(Arguments.size() - 1);
  launch(B, TeamRole::Fork, Arguments, Varying, [&](IRBuilderBase &B, Values Given) {
    Value *Own = ownElement(B, Record, Given.pop_back_val());
    Value *Left = B.CreateLoad(B.getPtrTy(), ownFrameIn(B, Given.pop_back_val()));
    Value *Member = callRoutine(B, "kinase_team_reenter", B.getPtrTy(), Given.back());
    callRoutine(B, "kinase_team_start_phase", B.getVoidTy(), Member);
    Values Gradients = Reverse.results(B, B.CreateCall(Thread.Second, Left)).Floats;
    for (auto [Field, Parameter] : enumerate(Floats))
      B.CreateStore(Gradients[Parameter], B.CreateStructGEP(Record, Own, Field));
    callRoutine(B, "kinase_team_finish_phase", B.getVoidTy(), Member);
  });
  callRoutine(B, "kinase_team_close", B.getVoidTy(), Team);
  return sumGradients(B, Records, Size);
}

// Spawns.

/// The frame of a spawn has a word for each gradient and direction.
Value *GradientOfLaunch::gradientIn(IRBuilderBase &B, Value *Frame, unsigned Index) const {
  Value *First = B.CreateConstInBoundsGEP1_64(B.getPtrTy(), Frame, 1 + Index * E.Key.Width);
  return B.CreateInBoundsGEP(B.getPtrTy(), First, createDirectionNumber(B, E.Key.Width));
}

Value *GradientOfLaunch::emitSpawn(IRBuilderBase &B) {
  auto EmitAdjoint = [&](IRBuilderBase &B, Values Given) {
    Values Gradients = Reverse.results(B, B.CreateCall(Thread.Second, Given[1])).Floats;
    for (auto [Index, Parameter] : enumerate(Floats))
      B.CreateStore(Gradients[Parameter], gradientIn(B, Given[2], Index));
  };
  Value *Own =
      callRoutine(B, "kinase_thread_recruit", B.getPtrTy(), {Arena, E.Functions.First->getArg(1)});
  Value *Words = B.getInt64(Floats.size() * E.Key.Width);
  watchNext(B, *E.Key.Facts);
  return launchAugmentedPrimal(B, Own, Words, [&](IRBuilderBase &B, Values Given) {
    Value *Frame = Given.pop_back_val();
    if (Value *Left = Forward.results(B, B.CreateCall(Thread.First, Given)).Frame)
      launch(B, TeamRole::SpawnInReverse, {Given[Arena->getArgNo()], Left, Frame},
             SmallBitVector(3), EmitAdjoint);
  });
}

Values GradientOfLaunch::emitAdjointOfSpawn(IRBuilderBase &B, Value *Frame) const {
  callRoutine(B, "kinase_thread_await", B.getVoidTy(), B.CreateLoad(B.getPtrTy(), Frame));
  Values Gradients(E.Key.Facts->Parameters.size());
  for (auto [Index, Parameter] : enumerate(Floats))
    Gradients[Parameter] = B.CreateLoad(B.getPtrTy(), gradientIn(B, Frame, Index));
  return Gradients;
}

Error GradientOfLaunch::define() {
  bool IsFork = E.Key.Team == TeamRole::Fork;
  IRBuilder<> B(BasicBlock::Create(Arena->getContext(), "", E.Functions.First));
  Bundle Results;
  Results.Frame = IsFork ? emitFork(B) : emitSpawn(B);
  Forward.createReturn(B, Results);
  if (Function *Adjoint = E.Functions.Second) {
    B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", Adjoint));
    Value *Frame = Reverse.arguments(*Adjoint).Frame;
    Results.Floats = IsFork ? emitAdjointOfFork(B, Frame) : emitAdjointOfSpawn(B, Frame);
    Reverse.createReturn(B, Results);
  }
  return std::move(Outcome);
}

Error defineLaunch(const Emission &E) {
  DerivativeKey OfThread = E.Key;
  OfThread.Team = E.Key.Team == TeamRole::Fork ? TeamRole::Member : TeamRole::None;
  Derivative Thread = E.Provider.derivativeOf(OfThread);
  if (E.Key.M == Mode::Reverse)
    return GradientOfLaunch(E, Thread).define();
  Function &F = *E.Functions.First;
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  if (E.Key.Team == TeamRole::Spawn)
    watchNext(B, *E.Key.Facts);
  markLaunch(*B.CreateCall(Thread.First, Values(make_pointer_range(F.args()))), E.Key.Team);
  B.CreateRetVoid();
  return Error::success();
}

Value *arenaForRoot(IRBuilderBase &B, const DerivativeKey &Root, Value *Opened) {
  if (!Root.Facts->Sites)
    return Opened;
  return callRoutine(B, "kinase_thread_lead", B.getPtrTy(),
                     {Opened, B.getInt32(Root.Facts->Sites * Root.Width)});
}

} // namespace kinase
