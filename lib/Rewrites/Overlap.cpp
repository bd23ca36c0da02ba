#include "Rewrites/Overlap.h"

#include "Core/Trials.h"
#include "NormalForm/PrivateCopy.h"
#include "Rewrites/Intervals.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace kinase {

namespace {

struct Access {
  Instruction *I;
  Value *Pointer, *Bytes;
  bool Writes;
};

} // namespace

/// Whether the pointer can only lead to what the function has allocated, or to a constant.
static bool isOwn(const Value *Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects, nullptr, /*MaxLookup=*/0);
  return all_of(Objects, [](const Value *Object) {
    const auto *Global = dyn_cast<GlobalVariable>(Object);
    return isa<AllocaInst, ConstantPointerNull>(Object) || isNoAliasCall(Object) ||
           (Global && Global->isConstant());
  });
}

/// The accesses to the caller's memory. Nothing if there may be more than these.
static std::optional<SmallVector<Access>> findAccesses(Function &F) {
  SmallVector<Access> All;
  for (Instruction &I : instructions(F)) {
    auto *Call = dyn_cast<CallBase>(&I);
    const LibraryFunction *Known = Call ? findLibraryFunction(*Call) : nullptr;
    if (auto *Bulk = dyn_cast<MemIntrinsic>(&I)) {
      All.push_back({&I, Bulk->getRawDest(), Bulk->getLength(), true});
      if (auto *Copy = dyn_cast<MemTransferInst>(&I))
        All.push_back({&I, Copy->getRawSource(), Bulk->getLength(), false});
    } else if (Value *Pointer = getLoadStorePointerOperand(&I)) {
      uint64_t Size = F.getDataLayout().getTypeStoreSize(getLoadStoreType(&I));
      All.push_back({&I, Pointer, ConstantInt::get(Type::getInt64Ty(F.getContext()), Size),
                     isa<StoreInst>(I)});
    } else if (Known && Known->K == LibraryFunction::Release) {
      if (!isOwn(Call->getArgOperand(Known->First)))
        return std::nullopt;
    } else if (I.mayReadOrWriteMemory() && !(Known && Known->allocates()) && !isTrial(I) &&
               !(Call &&
                 (Call->onlyAccessesInaccessibleMemory() || (Known && Call->doesNotReturn())))) {
      return std::nullopt;
    }
  }
  erase_if(All, [](const Access &A) { return isOwn(A.Pointer); });
  return All;
}

static bool mayGain(ArrayRef<Access> All, const LoopInfo &Loops) {
  auto InLoop = [&](const Access &A) { return Loops[A.I->getParent()] != nullptr; };
  return any_of(All, [&](const Access &Write) {
    const auto *Output = dyn_cast<Argument>(getUnderlyingObject(Write.Pointer));
    return Write.Writes && InLoop(Write) && Output && !Output->hasNoAliasAttr() &&
           any_of(All, [&](const Access &Read) {
             return !Read.Writes && InLoop(Read) && getUnderlyingObject(Read.Pointer) != Output;
           });
  });
}

/// Emits the test before the first instruction with an effect. Null if it can't.
static Value *emitTest(Function &F, SmallVectorImpl<unsigned> &Outputs, IRBuilderBase &B,
                       FunctionAnalysisManager &Analyses) {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  B.SetInsertPoint(&*find_if(F.getEntryBlock(), [](Instruction &I) {
    return I.mayHaveSideEffects() || I.isTerminator();
  }));
  Intervals Bounds(B, SE, Analyses.getResult<DominatorTreeAnalysis>(F));
  struct Range {
    Interval Bytes = {};
    bool Written = false;
  };
  MapVector<const SCEV *, Range> Ranges;
  SmallVector<Access> All = findAccesses(F).value_or(SmallVector<Access>());
  for (const Access &A : All) {
    const SCEV *Start = SE.getSCEV(A.Pointer), *Base = SE.getPointerBase(Start);
    const SCEV *Offset = SE.getMinusSCEV(Start, Base);
    const SCEV *Size = SE.getNoopOrZeroExtend(SE.getSCEV(A.Bytes), Offset->getType());
    Interval First = Bounds.of(Offset), End = Bounds.of(SE.getAddExpr(Offset, Size));
    if (!First || !End)
      return nullptr;
    Range &R = Ranges[Base];
    R.Bytes = Bounds.join(R.Bytes, {First.Least, End.Most});
    R.Written |= A.Writes;
  }

  for (auto &[Base, R] : Ranges) {
    auto *Output =
        isa<SCEVUnknown>(Base) ? dyn_cast<Argument>(cast<SCEVUnknown>(Base)->getValue()) : nullptr;
    Value *Address = Bounds.exactly(Base);
    if (!Address)
      return nullptr;
    R.Bytes = {B.CreatePtrAdd(Address, R.Bytes.Least), B.CreatePtrAdd(Address, R.Bytes.Most)};
    if (R.Written && Output)
      Outputs.push_back(Output->getArgNo());
  }
  Value *Apart = Bounds.validity();
  for (auto [Index, One] : enumerate(Ranges))
    for (auto &Other : drop_begin(Ranges, Index + 1))
      if (One.second.Written || Other.second.Written)
        Apart = B.CreateAnd(
            B.CreateOr(B.CreateICmpULE(One.second.Bytes.Most, Other.second.Bytes.Least),
                       B.CreateICmpULE(Other.second.Bytes.Most, One.second.Bytes.Least)),
            Apart);
  return Apart;
}

std::optional<Separation> separateOutputs(Function &F, FunctionAnalysisManager &Analyses) {
  constexpr size_t MostInstructions = 1500, MostAccesses = 100;
  std::optional<SmallVector<Access>> All =
      F.getInstructionCount() <= MostInstructions ? findAccesses(F) : std::nullopt;
  if (!All || All->size() > MostAccesses || !mayGain(*All, Analyses.getResult<LoopAnalysis>(F)) ||
      any_of(F.args(), [](Argument &A) { return A.getType()->isAggregateType(); }))
    return std::nullopt;

  // The test is what is left of a copy that returns before it does anything.
  IRBuilder<> B(F.getContext());
  Function &Test = *createFunctionLike(
      F, FunctionType::get(B.getInt1Ty(), F.getFunctionType()->params(), false), ".apart");
  ValueToValueMapTy Map, Unused;
  for (auto [Old, New] : zip(F.args(), Test.args()))
    Map[&Old] = &New;
  copyBody(F, Test, Map);
  SmallVector<unsigned> Outputs;
  Value *Apart = emitTest(Test, Outputs, B, Analyses);
  Analyses.clear(Test, Test.getName());
  // The test is given shadows too, whose integers have no value.
  if (!Apart || any_of(make_range(Test.front().begin(), B.GetInsertPoint()),
                       [](Instruction &I) { return I.mayReadFromMemory(); })) {
    Test.eraseFromParent();
    return std::nullopt;
  }
  changeToUnreachable(&*B.GetInsertPoint());
  ReplaceInstWithInst(Test.front().getTerminator(), ReturnInst::Create(F.getContext(), Apart));
  EliminateUnreachableBlocks(Test);
  Test.setDoesNotThrow();

  Function &Assuming = duplicate(F, Unused);
  for (unsigned Output : Outputs)
    Assuming.addParamAttr(Output, Attribute::NoAlias);
  return Separation{&Test, &Assuming};
}

Function &createChoice(const Signature &Own, Function &Test, Function &IfTrue, Function &IfFalse) {
  Function &Choice = *createFunctionLike(IfTrue, IfTrue.getFunctionType(), ".choice");
  if (IfTrue.doesNotThrow() && IfFalse.doesNotThrow())
    Choice.setDoesNotThrow();
  IRBuilder<> B(BasicBlock::Create(Choice.getContext(), "", &Choice));
  Values Arguments(make_pointer_range(Choice.args()));
  auto CallOf = [&](Function &Callee) {
    IRBuilder<> Arm(BasicBlock::Create(Choice.getContext(), "", &Choice));
    createReturn(Arm, unpack(Arm, Arm.CreateCall(&Callee, Arguments)));
    return Arm.GetInsertBlock();
  };
  BasicBlock *Common = CallOf(IfTrue), *Rare = CallOf(IfFalse);
  Bundle Given = Own.arguments(Choice);
  Values Shadows = Given.Primals;
  for (auto [Argument, Shadow] : zip(Shadows, Given.Shadows))
    if (Shadow && Shadow->getType()->isPointerTy())
      Argument = Shadow;
  Value *Apart = B.CreateCall(&Test, Given.Primals);
  B.CreateCondBr(B.CreateAnd(Apart, B.CreateCall(&Test, Shadows)), Common, Rare);
  IfFalse.addFnAttr(Attribute::NoInline);
  if (IfTrue.getSubprogram()) {
    giveOwnScope(Choice, IfTrue);
    locateCalls(Choice);
  }
  return Choice;
}

} // namespace kinase
