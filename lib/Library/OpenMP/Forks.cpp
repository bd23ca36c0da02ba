// In reverse mode each thread of a team leaves the frame of its augmented primal in an array. A
// team of the same size then runs the adjoint functions, and each thread leaves a record with the
// gradients of the floats that were passed by value. A thread's tape holds the chunks that it was
// given, so the reverse sweep retraces any schedule.
#include "Core/Intrinsics.h"
#include "Library/OpenMP/OpenMP.h"
#include "Rules/OpenMPRoutines.h"
#include "Shadow/Sums.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "VectorMode/Widener.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

namespace {
class GradientOfFork {
public:
  GradientOfFork(const Emission &E, const DerivativeKey &OfThread);
  Error defineAugmentedPrimal() const;
  Error defineAdjoint() const;

private:
  Error fork(IRBuilderBase &B, ArrayRef<Value *> Arguments, const SmallBitVector &Varying,
             function_ref<void(IRBuilderBase &, Values)> Body) const;
  Values sumGradients(IRBuilderBase &B, Value *Records, Value *Count) const;

  const Emission &E;
  Derivative Thread;
  Signature Forward, Reverse;
  /// The parameters that have gradients, and a struct of those.
  SmallVector<unsigned> Floats;
  StructType *Record;
};
} // namespace

GradientOfFork::GradientOfFork(const Emission &E, const DerivativeKey &OfThread)
    : E(E), Thread(E.Provider.derivativeOf(OfThread)), Forward(E.Key, Signature::AugmentedPrimal),
      Reverse(E.Key, Signature::Adjoint) {
  const Function &Region = *E.Key.Facts->F;
  SmallVector<Type *> Members;
  for (const Argument &A : Region.args())
    if (E.Key.Facts->Parameters[A.getArgNo()].hasFloat()) {
      Floats.push_back(A.getArgNo());
      Members.push_back(A.getType());
    }
  Record = StructType::get(Region.getContext(), Members);
}

/// Forks a new function that `Body` fills. At a width, each direction has its own `Varying`
/// arguments.
Error GradientOfFork::fork(IRBuilderBase &B, ArrayRef<Value *> Arguments,
                           const SmallBitVector &Varying,
                           function_ref<void(IRBuilderBase &, Values)> Body) const {
  SmallVector<Type *> Types(map_range(Arguments, [](Value *V) { return V->getType(); }));
  Function &Member =
      *createFunctionLike(*Thread.First, FunctionType::get(B.getVoidTy(), Types, false), ".member");
  IRBuilder<> Inside(BasicBlock::Create(B.getContext(), "", &Member));
  Body(Inside, Values(make_pointer_range(Member.args())));
  Inside.CreateRetVoid();
  markFork(*B.CreateCall(&Member, Arguments));
  if (E.Key.Width > 1)
    setVaryingSignature(Member, {Varying, {}});
  return widen(Member, E.Key.Width).takeError();
}

static Value *ownElement(IRBuilderBase &B, Type *Ty, Value *Array) {
  return B.CreateInBoundsGEP(Ty, Array, callRoutine(B, "omp_get_thread_num", B.getInt32Ty()));
}

/// The frame of a fork is its team, and then the frames of the threads.
static Value *framesOfThreads(IRBuilderBase &B, Value *Frame) {
  return B.CreateConstInBoundsGEP1_64(B.getPtrTy(), Frame, 1);
}

Error GradientOfFork::defineAugmentedPrimal() const {
  constexpr uint64_t Word = 8;
  Function &F = *E.Functions.First;
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  Value *Arena = Forward.arguments(F).Arena;
  Value *Capacity = callRoutine(B, "kinase_team_capacity", B.getInt32Ty(), F.getArg(0));
  Value *Team = callRoutine(B, "kinase_team_open", B.getPtrTy(),
                            {Arena, Capacity, B.getInt32(E.Key.Facts->Sites * E.Key.Width),
                             B.getInt32(E.Key.Facts->TakesTurns)});
  Value *Words = B.CreateAdd(B.CreateZExt(Capacity, B.getInt64Ty()), B.getInt64(1));
  Bundle Results;
  Results.Frame =
      E.Machine.allocate(B, Arena, B.CreateMul(Words, B.getInt64(Word)), B.getInt64(Word));
  B.CreateStore(Team, Results.Frame);

  Values Arguments(make_pointer_range(F.args()));
  unsigned ArenaIndex = cast<Argument>(Arena)->getArgNo();
  Arguments[ArenaIndex] = Team;
  Arguments.push_back(framesOfThreads(B, Results.Frame));
  SmallBitVector Varying = Forward.varying().Parameters;
  Varying.push_back(false);
  Error Outcome = fork(B, Arguments, Varying, [&](IRBuilderBase &B, Values Given) {
    Value *Own = ownElement(B, B.getPtrTy(), Given.pop_back_val());
    Given[ArenaIndex] = callRoutine(B, "kinase_team_enter", B.getPtrTy(), Given[ArenaIndex]);
    if (Value *Left = Forward.results(B, B.CreateCall(Thread.First, Given)).Frame)
      B.CreateStore(Left, Own);
    callRoutine(B, "kinase_team_record_phase", B.getVoidTy(), Given[ArenaIndex]);
  });
  callRoutine(B, "kinase_team_join", B.getVoidTy(), Team);
  Forward.createReturn(B, Results);
  return Outcome;
}

/// In the order of the threads. There is at least one.
Values GradientOfFork::sumGradients(IRBuilderBase &B, Value *Records, Value *Count) const {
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

Error GradientOfFork::defineAdjoint() const {
  Function &F = *E.Functions.Second;
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  Value *Frame = Reverse.arguments(F).Frame, *Team = B.CreateLoad(B.getPtrTy(), Frame);
  Value *Size = callRoutine(B, "kinase_team_rewind", B.getInt32Ty(), Team);
  Value *Records =
      markPerDirection(B.CreateAlloca(Record, Floats.empty() ? nullptr : Size), E.Key.Width);
  Values Arguments = {Size, Team, framesOfThreads(B, Frame), Records};
  SmallBitVector Varying(Arguments.size());
  Varying.set(Arguments.size() - 1);
  Error Outcome = fork(B, Arguments, Varying, [&](IRBuilderBase &B, Values Given) {
    Value *Own = ownElement(B, Record, Given.pop_back_val());
    Bundle Passed;
    Passed.Frame = B.CreateLoad(B.getPtrTy(), ownElement(B, B.getPtrTy(), Given.pop_back_val()));
    Value *Member = callRoutine(B, "kinase_team_reenter", B.getPtrTy(), Given.back());
    callRoutine(B, "kinase_team_start_phase", B.getVoidTy(), Member);
    Values Gradients =
        Reverse.results(B, B.CreateCall(Thread.Second, Reverse.flattenArguments(Passed))).Floats;
    for (auto [Field, Parameter] : enumerate(Floats))
      B.CreateStore(Gradients[Parameter], B.CreateStructGEP(Record, Own, Field));
    callRoutine(B, "kinase_team_finish_phase", B.getVoidTy(), Member);
  });
  callRoutine(B, "kinase_team_close", B.getVoidTy(), Team);
  Bundle Results;
  Results.Floats = sumGradients(B, Records, Size);
  Reverse.createReturn(B, Results);
  return Outcome;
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

Error defineFork(const Emission &E) {
  DerivativeKey OfThread = E.Key;
  OfThread.Team = TeamRole::Member;
  if (E.Key.M == Mode::Reverse) {
    remarkOnTurns(*E.Key.Facts);
    GradientOfFork Gradient(E, OfThread);
    if (Error Wrong = Gradient.defineAugmentedPrimal())
      return Wrong;
    return E.Functions.Second ? Gradient.defineAdjoint() : Error::success();
  }
  Function &F = *E.Functions.First;
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  markFork(
      *B.CreateCall(E.Provider.derivativeOf(OfThread).First, Values(make_pointer_range(F.args()))));
  B.CreateRetVoid();
  return Error::success();
}

} // namespace kinase
