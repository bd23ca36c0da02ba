// In reverse mode a thread runs its augmented primal in an arena of its own, and ends by leaving
// word of its adjoint function. Reversal.c starts that in its turn. The reverse of the spawn joins
// it, and takes the gradients of any floats that were passed by value.
#include "Core/Intrinsics.h"
#include "Library/Threads/Threads.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Functions.h"
#include "Target/Target.h"
#include "VectorMode/Widener.h"

using namespace llvm;

namespace kinase {

namespace {
class GradientOfSpawn {
public:
  GradientOfSpawn(const Emission &E, const DerivativeKey &OfThread);
  Error defineAugmentedPrimal() const;
  void defineAdjoint() const;

private:
  using Filler = function_ref<Error(IRBuilderBase &, Values)>;
  Error spawn(IRBuilderBase &B, Launch When, ArrayRef<Value *> Arguments,
              const SmallBitVector &Varying, Filler Body) const;
  Error spawnAdjoint(IRBuilderBase &B, Value *Own, Value *Left, Value *Frame) const;
  Value *gradientIn(IRBuilderBase &B, Value *Frame, unsigned Index) const;

  const Emission &E;
  Derivative Thread;
  Signature Forward, Reverse;
  /// The parameters that have gradients. All are pointers, and so words.
  SmallVector<unsigned> Floats;
};
} // namespace

static void watchNext(IRBuilderBase &B, const FunctionFacts &Thread) {
  callRoutine(B, "kinase_thread_watch_next", B.getVoidTy(), B.CreateGlobalString(Thread.Unjoined));
}

GradientOfSpawn::GradientOfSpawn(const Emission &E, const DerivativeKey &OfThread)
    : E(E), Thread(E.Provider.derivativeOf(OfThread)), Forward(E.Key, Signature::AugmentedPrimal),
      Reverse(E.Key, Signature::Adjoint) {
  for (auto [Index, C] : enumerate(E.Key.Facts->Parameters))
    if (C.hasFloat())
      Floats.push_back(Index);
}

/// Spawns a new function that `Body` fills. At a width, each direction has its own `Varying`
/// arguments.
Error GradientOfSpawn::spawn(IRBuilderBase &B, Launch When, ArrayRef<Value *> Arguments,
                             const SmallBitVector &Varying, Filler Body) const {
  SmallVector<Type *> Types(map_range(Arguments, [](Value *V) { return V->getType(); }));
  Function &Task =
      *createFunctionLike(*Thread.First, FunctionType::get(B.getVoidTy(), Types, false), ".thread");
  IRBuilder<> Inside(BasicBlock::Create(B.getContext(), "", &Task));
  Error Outcome = Body(Inside, Values(make_pointer_range(Task.args())));
  Inside.CreateRetVoid();
  markSpawn(*B.CreateCall(&Task, Arguments), When);
  if (E.Key.Width > 1)
    setVaryingSignature(Task, {Varying, {}});
  return Outcome ? std::move(Outcome) : widen(Task, E.Key.Width).takeError();
}

/// The frame of a spawn is its thread, and then a word for each gradient and direction.
Value *GradientOfSpawn::gradientIn(IRBuilderBase &B, Value *Frame, unsigned Index) const {
  Value *First = B.CreateConstInBoundsGEP1_64(B.getPtrTy(), Frame, 1 + Index * E.Key.Width);
  return B.CreateInBoundsGEP(B.getPtrTy(), First, createDirectionNumber(B, E.Key.Width));
}

Error GradientOfSpawn::spawnAdjoint(IRBuilderBase &B, Value *Own, Value *Left, Value *Frame) const {
  Values Arguments = {Own, Left, Frame};
  return spawn(B, Launch::InReverse, Arguments, SmallBitVector(Arguments.size()),
               [&](IRBuilderBase &B, Values Given) {
                 Value *Call = B.CreateCall(Thread.Second, Given[1]);
                 Values Gradients = Reverse.results(B, Call).Floats;
                 for (auto [Index, Parameter] : enumerate(Floats))
                   B.CreateStore(Gradients[Parameter], gradientIn(B, Given[2], Index));
                 return Error::success();
               });
}

Error GradientOfSpawn::defineAugmentedPrimal() const {
  constexpr uint64_t Word = 8;
  Function &F = *E.Functions.First;
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  Value *Arena = Forward.arguments(F).Arena;
  Value *Own = callRoutine(B, "kinase_thread_recruit", B.getPtrTy(), {Arena, F.getArg(1)});
  Bundle Results;
  Results.Frame = E.Machine.allocate(B, Arena, B.getInt64(Word * (1 + Floats.size() * E.Key.Width)),
                                     B.getInt64(Word));
  B.CreateStore(Own, Results.Frame);

  Values Arguments(make_pointer_range(F.args()));
  unsigned ArenaIndex = cast<Argument>(Arena)->getArgNo();
  Arguments[ArenaIndex] = Own;
  Arguments.push_back(Results.Frame);
  SmallBitVector Varying = Forward.varying().Parameters;
  Varying.push_back(false);
  watchNext(B, *E.Key.Facts);
  Error Outcome = spawn(B, Launch::AtOnce, Arguments, Varying, [&](IRBuilderBase &B, Values Given) {
    Value *Frame = Given.pop_back_val();
    Value *Left = Forward.results(B, B.CreateCall(Thread.First, Given)).Frame;
    return Left ? spawnAdjoint(B, Given[ArenaIndex], Left, Frame) : Error::success();
  });
  Forward.createReturn(B, Results);
  return Outcome;
}

void GradientOfSpawn::defineAdjoint() const {
  Function &F = *E.Functions.Second;
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  Value *Frame = Reverse.arguments(F).Frame;
  callRoutine(B, "kinase_thread_await", B.getVoidTy(), B.CreateLoad(B.getPtrTy(), Frame));
  Bundle Results;
  Results.Floats.resize(E.Key.Facts->Parameters.size());
  for (auto [Index, Parameter] : enumerate(Floats))
    Results.Floats[Parameter] = B.CreateLoad(B.getPtrTy(), gradientIn(B, Frame, Index));
  Reverse.createReturn(B, Results);
}

Value *arenaForRoot(IRBuilderBase &B, const DerivativeKey &Root, Value *Opened) {
  if (!Root.Facts->Sites)
    return Opened;
  return callRoutine(B, "kinase_thread_lead", B.getPtrTy(),
                     {Opened, B.getInt32(Root.Facts->Sites * Root.Width)});
}

Error defineSpawn(const Emission &E) {
  DerivativeKey OfThread = E.Key;
  OfThread.Team = TeamRole::None;
  if (E.Key.M == Mode::Reverse) {
    GradientOfSpawn Gradient(E, OfThread);
    if (E.Functions.Second)
      Gradient.defineAdjoint();
    return Gradient.defineAugmentedPrimal();
  }
  Function &F = *E.Functions.First;
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  bool IsAtOnce = E.Key.Team == TeamRole::Spawn;
  if (IsAtOnce)
    watchNext(B, *E.Key.Facts);
  markSpawn(
      *B.CreateCall(E.Provider.derivativeOf(OfThread).First, Values(make_pointer_range(F.args()))),
      IsAtOnce ? Launch::AtOnce : Launch::InReverse);
  B.CreateRetVoid();
  return Error::success();
}

} // namespace kinase
