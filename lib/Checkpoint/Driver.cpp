// The run-time support sees a segment through three small functions, which take its arguments from
// a buffer and leave there the arguments of the next call.
#include "Checkpoint/Checkpoint.h"
#include "Checkpoint/Runtime.h"
#include "Loops/Segments.h"
#include "Shadow/Sums.h"
#include "Support/Blocks.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Support/Options.h"

#include "llvm/Analysis/CFG.h"

using namespace llvm;

namespace kinase {

namespace {
/// A struct with a member for each part that some bundles have.
class Buffer {
public:
  /// Returns the bundle with the number of each member in its place.
  Bundle add(Bundle Shape);
  StructType *type(LLVMContext &Context) const { return StructType::get(Context, Members); }
  Value *load(IRBuilderBase &B, Value *Start, Value *Member) const;
  void store(IRBuilderBase &B, Value *Start, Value *Member, Value *V) const;
  Bundle load(IRBuilderBase &B, Value *Start, Bundle Places) const;
  void store(IRBuilderBase &B, Value *Start, const Bundle &Places, const Bundle &Parts) const;

private:
  SmallVector<Type *> Members;
};

class DriverEmitter {
public:
  explicit DriverEmitter(const Emission &E);
  SmallVector<Function *, 3> run(StringRef Place);

private:
  Function &createSteps(Taping Tapes);
  Function &createReverse();
  Constant *createExceptionDropper();
  Constant *describeLoop(StringRef Place, ArrayRef<Function *> Parts);

  const Emission &E;
  const FunctionFacts &Facts;
  DerivativeKey Taped;
  Signature Forward, Reverse;
  IRBuilder<> B;
  Module &M;
  size_t StateLength;
  Buffer State, Adjoints;
  Bundle Results, Arguments, Seeds, Gradients;
};
} // namespace

static constexpr std::array BundleLists = {&Bundle::Primals, &Bundle::Shadows, &Bundle::Floats};

Bundle Buffer::add(Bundle Shape) {
  for (auto List : BundleLists)
    for (Value *&Part : Shape.*List)
      if (Part) {
        Members.push_back(Part->getType());
        Part = ConstantInt::get(Type::getInt32Ty(Part->getContext()), Members.size() - 1);
      }
  return Shape;
}

Value *Buffer::load(IRBuilderBase &B, Value *Start, Value *Member) const {
  unsigned Index = cast<ConstantInt>(Member)->getZExtValue();
  return B.CreateAlignedLoad(Members[Index], B.CreateStructGEP(type(B.getContext()), Start, Index),
                             Align(1));
}

void Buffer::store(IRBuilderBase &B, Value *Start, Value *Member, Value *V) const {
  unsigned Index = cast<ConstantInt>(Member)->getZExtValue();
  B.CreateAlignedStore(V, B.CreateStructGEP(type(B.getContext()), Start, Index), Align(1));
}

Bundle Buffer::load(IRBuilderBase &B, Value *Start, Bundle Places) const {
  for (auto List : BundleLists)
    for (Value *&Part : Places.*List)
      Part = Part ? load(B, Start, Part) : nullptr;
  return Places;
}

void Buffer::store(IRBuilderBase &B, Value *Start, const Bundle &Places,
                   const Bundle &Parts) const {
  for (auto List : BundleLists)
    for (auto [Place, V] : zip(Places.*List, Parts.*List))
      if (Place)
        store(B, Start, Place, V);
}

static DerivativeKey withTaping(DerivativeKey Key, Taping Tapes) {
  Key.Tapes = Tapes;
  return Key;
}

DriverEmitter::DriverEmitter(const Emission &E)
    : E(E), Facts(*E.Key.Facts), Taped(withTaping(E.Key, Taping::Whole)),
      Forward(E.Key, Signature::AugmentedPrimal), Reverse(E.Key, Signature::Adjoint),
      B(Facts.F->getContext()), M(*Facts.F->getParent()),
      StateLength(*marks::Segment.get(*Facts.F)), Results(State.add(Forward.shapeOfResults())),
      Arguments(State.add(Forward.arguments(*E.Functions.First))),
      Seeds(Adjoints.add(Reverse.arguments(*E.Functions.Second))),
      Gradients(Adjoints.add(Reverse.shapeOfResults())) {}

Function &DriverEmitter::createSteps(Taping Tapes) {
  DerivativeKey Key = withTaping(E.Key, Tapes);
  Signature Own = firstSignature(Key);
  Function &F = *createFunctionLike(
      *Facts.F,
      FunctionType::get(B.getPtrTy(), {B.getPtrTy(), B.getPtrTy(), B.getInt64Ty()}, false),
      ".steps");
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", &F));
  Value *Start = F.getArg(1);
  Bundle Given = State.load(B, Start, Arguments);
  Given.Arena = F.getArg(0);
  Given.Primals.front() = F.getArg(2);
  Bundle Left =
      Own.results(B, B.CreateCall(E.Provider.derivativeOf(Key).First, Own.flattenArguments(Given)));
  State.store(B, Start, Results, Left);
  for (size_t Index : seq(StateLength)) {
    Value *Primal = Left.Primals[FirstStateResult + Index];
    Value *Shadow = Left.Shadows[FirstStateResult + Index];
    State.store(B, Start, Arguments.Primals[FirstStateParameter + Index], Primal);
    if (Value *Place = Arguments.Shadows[FirstStateParameter + Index])
      State.store(B, Start, Place, Shadow ? Shadow : Primal);
  }
  B.CreateRet(Left.Frame ? Left.Frame : Constant::getNullValue(B.getPtrTy()));
  return F;
}

/// The gradients of the state are the seeds of the steps before. Those of the rest add up.
Function &DriverEmitter::createReverse() {
  Function &F = *createFunctionLike(
      *Facts.F, FunctionType::get(B.getVoidTy(), {B.getPtrTy(), B.getPtrTy()}, false), ".unsteps");
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", &F));
  Value *Start = F.getArg(1);
  Bundle Given = Adjoints.load(B, Start, Seeds);
  Given.Frame = F.getArg(0);
  Values Own = Reverse
                   .results(B, B.CreateCall(E.Provider.derivativeOf(Taped).Second,
                                            Reverse.flattenArguments(Given)))
                   .Floats;
  for (Value *&Seed : Given.Floats)
    Seed = Seed ? Constant::getNullValue(Seed->getType()) : nullptr;
  Summer Sums(B, E.Machine, Facts.F->front().front());
  for (auto [Index, Gradient] : enumerate(Own)) {
    if (!Gradient)
      continue;
    bool IsState = Index < FirstStateParameter + StateLength;
    if (IsState)
      Given.Floats[Index - FirstStateParameter + FirstStateResult] = Gradient;
    Value *Place = Gradients.Floats[Index];
    Adjoints.store(B, Start, Place,
                   IsState ? Gradient
                           : Sums.add(Adjoints.load(B, Start, Place), Gradient,
                                      Facts.Parameters[Index].FloatTy));
  }
  Adjoints.store(B, Start, Seeds, Given);
  B.CreateRetVoid();
  return F;
}

/// The replay of a last step throws once more, and nothing goes on to catch that.
Constant *DriverEmitter::createExceptionDropper() {
  BlockSet Live = findLiveBlocks(*Facts.F);
  if (none_of(Live, std::mem_fn(&BasicBlock::isLandingPad)))
    return Constant::getNullValue(B.getPtrTy());
  Function &F = *createFunctionLike(
      *Facts.F, FunctionType::get(B.getVoidTy(), {B.getPtrTy()}, false), ".drop");
  IRBuilder<> In(BasicBlock::Create(B.getContext(), "", &F));
  In.CreateCall(M.getOrInsertFunction("__cxa_begin_catch", B.getPtrTy(), B.getPtrTy()),
                F.getArg(0));
  In.CreateCall(M.getOrInsertFunction("__cxa_end_catch", B.getVoidTy()));
  In.CreateRetVoid();
  return &F;
}

/// As a `KinaseLoop`.
Constant *DriverEmitter::describeLoop(StringRef Place, ArrayRef<Function *> Parts) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
  FindFunctionBackedges(*Facts.F, BackEdges);
  bool IsFlat = BackEdges.size() == 1 && none_of(Facts.Values, [](const auto &Entry) {
                  return Entry.second.Callee || Entry.second.Place != Placement::None;
                });
  Value *Report = options::TapeReport
                      ? M.getOrInsertFunction("kinase_report_replays", B.getVoidTy(), B.getPtrTy(),
                                              B.getPtrTy())
                            .getCallee()
                      : Constant::getNullValue(B.getPtrTy());
  Constant *Data = ConstantStruct::getAnon(
      {E.Machine.text(B, Place),
       B.getInt64(M.getDataLayout().getTypeAllocSize(State.type(B.getContext()))),
       B.getInt64(IsFlat), B.getInt64(options::CheckpointAll), Parts[0], Parts[1], Parts[2],
       createExceptionDropper(), cast<Constant>(Report)});
  return new GlobalVariable(M, Data->getType(), /*isConstant=*/true, GlobalValue::PrivateLinkage,
                            Data, "kinase.loop");
}

SmallVector<Function *, 3> DriverEmitter::run(StringRef Place) {
  SmallVector<Function *, 3> Parts = {&createSteps(Taping::Whole), &createSteps(Taping::None),
                                      &createReverse()};
  Constant *Loop = describeLoop(Place, Parts);

  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", E.Functions.First));
  Bundle Given = Forward.arguments(*E.Functions.First);
  Value *Start = B.CreateAlloca(State.type(B.getContext()));
  State.store(B, Start, Arguments, Given);
  Values Operands = {Given.Arena, Loop, Start, Given.Primals.front()};
  Value *Frame = B.CreateCall(
      M.getOrInsertFunction("kinase_checkpoint_run", typeOfCall(B.getPtrTy(), Operands)), Operands);
  Bundle Left = State.load(B, Start, Results);
  Left.Frame = Frame;
  Forward.createReturn(B, Left);

  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", E.Functions.Second));
  Given = Reverse.arguments(*E.Functions.Second);
  Type *Ty = Adjoints.type(B.getContext());
  Start = B.CreateAlloca(Ty);
  B.CreateStore(Constant::getNullValue(Ty), Start);
  Adjoints.store(B, Start, Seeds, Given);
  callRoutine(B, "kinase_checkpoint_reverse", B.getVoidTy(), {Given.Frame, Loop, Start});
  Reverse.createReturn(B, Adjoints.load(B, Start, Gradients));
  return Parts;
}

SmallVector<Function *, 3> emitBudgeted(const Emission &E, StringRef Place) {
  return DriverEmitter(E).run(Place);
}

} // namespace kinase
