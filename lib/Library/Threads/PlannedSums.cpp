// Notes and planned additions cost a few instructions each. Where the addresses of an innermost
// loop advance by a fixed step, they cost that once for the loop: one note covers its range, and if
// the plan covers it too, a version of the loop runs that adds without a test.
#include "Library/Threads/TeamRuntime.h"
#include "Library/Threads/Threads.h"
#include "Loops/Summary.h"
#include "NormalForm/ControlFlow.h"
#include "Rules/ChainRule.h"
#include "Rules/OpenMPRoutines.h"
#include "Shadow/ActivityTests.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

#include <cstddef>

using namespace llvm;

namespace kinase {

enum Operand : uint8_t { MemberOperand, SiteOperand, ShadowOperand, LastOperands };

/// Whether it gives a thread its share of a loop in more than one piece.
static bool handsOutManyChunks(const Instruction &I) {
  constexpr unsigned ScheduleOperand = 2, KindBits = 0xFF, OneChunkEach = 34;
  if (!calledSymbol(I).starts_with("__kmpc_for_static_init"))
    return firstChunkOperand(calledSymbol(I)).has_value();
  const auto *Schedule = dyn_cast<ConstantInt>(I.getOperand(ScheduleOperand));
  return !Schedule || (Schedule->getZExtValue() & KindBits) != OneChunkEach;
}

namespace {
/// The lowest and highest address at which an access starts, and how often it runs.
struct Extent {
  Value *Low, *High, *Count;
};

class Expander {
public:
  Expander(Function &F, FunctionAnalysisManager &Analyses)
      : Loops(Analyses.getResult<LoopAnalysis>(F)),
        SE(Analyses.getResult<ScalarEvolutionAnalysis>(F)), B(F.getContext()),
        HasManyChunks(any_of(instructions(F), handsOutManyChunks)) {}

  void expandNote(CallInst &Call);
  void expandAddition(CallInst &Call);

private:
  const Loop *loopInOnePhase(const CallInst &Call) const;
  std::optional<Extent> extentInLoop(CallInst &Call);

  const LoopInfo &Loops;
  ScalarEvolution &SE;
  IRBuilder<> B;
  bool HasManyChunks;
};
} // namespace

/// The innermost loop around the call, if it has no barrier.
const Loop *Expander::loopInOnePhase(const CallInst &Call) const {
  const Loop *L = Loops.getLoopFor(Call.getParent());
  auto MayChangePhase = [](const Instruction &I) {
    const Function *Callee = isa<CallBase>(I) ? cast<CallBase>(I).getCalledFunction() : nullptr;
    return Callee && (Callee->isDeclaration() ? Callee->getName().ends_with("_phase")
                                              : !Callee->hasFnAttribute(Attribute::AlwaysInline));
  };
  bool Fits =
      L && L->getLoopPreheader() && L->isLoopInvariant(Call.getArgOperand(MemberOperand)) &&
      none_of(L->blocks(), [&](BasicBlock *Block) { return any_of(*Block, MayChangePhase); });
  return Fits ? L : nullptr;
}

/// Leaves the builder before that loop if there is an answer.
std::optional<Extent> Expander::extentInLoop(CallInst &Call) {
  const Loop *L = loopInOnePhase(Call);
  std::optional<AffineAddress> Address =
      L ? affineOf(Call.getArgOperand(ShadowOperand), *L, SE) : std::nullopt;
  if (!Address || !all_of(ArrayRef{Address->Start, Address->Step, SE.getBackedgeTakenCount(L)},
                          [&](const SCEV *S) { return isKnownOnEntry(S, *L, SE); }))
    return std::nullopt;
  B.SetInsertPoint(L->getLoopPreheader()->getTerminator());
  auto Expand = [&](const SCEV *S) {
    return B.CreateFreeze(B.CreateBitOrPointerCast(expandOnEntry(S, *L, SE), B.getInt64Ty()));
  };
  Value *Last = Expand(SE.getTruncateOrZeroExtend(SE.getBackedgeTakenCount(L), B.getInt64Ty()));
  Value *Start = Expand(Address->Start), *End = advance(B, Start, Expand(Address->Step), Last);
  return Extent{B.CreateBinaryIntrinsic(Intrinsic::smin, Start, End),
                B.CreateBinaryIntrinsic(Intrinsic::smax, Start, End),
                B.CreateAdd(Last, B.getInt64(1))};
}

void Expander::expandNote(CallInst &Call) {
  Value *Bytes = Call.getArgOperand(LastOperands);
  std::optional<Extent> Range = isa<Constant>(Bytes) ? extentInLoop(Call) : std::nullopt;
  bool IsRun = Range && HasManyChunks;
  if (!Range) {
    B.SetInsertPoint(&Call);
    Value *Address = B.CreatePtrToInt(Call.getArgOperand(ShadowOperand), B.getInt64Ty());
    Range = {Address, Address, B.getInt64(1)};
  }
  callRoutine(B, IsRun ? "kinase_team_note_run" : "kinase_team_note", B.getVoidTy(),
              {Call.getArgOperand(MemberOperand), Call.getArgOperand(SiteOperand), Range->Low,
               B.CreateAdd(Range->High, Bytes), Range->Count,
               Call.getArgOperand(LastOperands + 1)});
  Call.eraseFromParent();
}

/// `add(is plain, to, shadow, adjoint)`, whose branch goes when it is inlined with a constant.
static Function &additionOf(Module &M, Type *Ty) {
  std::string Name = "kinase.add." + std::to_string(Ty->getScalarSizeInBits());
  if (Function *Known = M.getFunction(Name))
    return *Known;
  IRBuilder<> B(M.getContext());
  Function &F = *Function::Create(
      FunctionType::get(B.getVoidTy(), {B.getInt1Ty(), B.getPtrTy(), B.getPtrTy(), Ty}, false),
      GlobalValue::InternalLinkage, Name, M);
  F.addFnAttr(Attribute::AlwaysInline);
  F.setDoesNotThrow();
  auto Create = [&] { return BasicBlock::Create(M.getContext(), "", &F); };
  B.SetInsertPoint(Create());
  BasicBlock *Plain = Create(), *Atomic = Create();
  B.CreateCondBr(F.getArg(0), Plain, Atomic);
  B.SetInsertPoint(Plain);
  B.CreateStore(createSum(B, B.CreateLoad(Ty, F.getArg(1)), F.getArg(3)), F.getArg(1));
  B.CreateRetVoid();
  B.SetInsertPoint(Atomic);
  B.CreateAtomicRMW(AtomicRMWInst::FAdd, F.getArg(2), F.getArg(3), MaybeAlign(),
                    AtomicOrdering::Monotonic);
  B.CreateRetVoid();
  return F;
}

void Expander::expandAddition(CallInst &Call) {
  Value *Shadow = Call.getArgOperand(ShadowOperand), *Adjoint = Call.getArgOperand(LastOperands);
  std::optional<Extent> Range = extentInLoop(Call);
  const Loop *L = loopInOnePhase(Call);
  B.SetInsertPoint(L ? L->getLoopPreheader()->getTerminator() : &Call);
  auto Load = [&](Type *Ty, Value *Base, size_t Offset) {
    return B.CreateLoad(Ty, B.CreatePtrAdd(Base, B.getInt64(Offset)));
  };
  Value *Plans =
      Load(B.getPtrTy(), Call.getArgOperand(MemberOperand), offsetof(KinaseMemberHead, Plans));
  size_t Own =
      cast<ConstantInt>(Call.getArgOperand(SiteOperand))->getZExtValue() * sizeof(KinasePlan);
  Value *Start = Load(B.getInt64Ty(), Plans, Own + offsetof(KinasePlan, Start));
  Value *Length = Load(B.getInt64Ty(), Plans, Own + offsetof(KinasePlan, Length));
  Value *To = Load(B.getPtrTy(), Plans, Own + offsetof(KinasePlan, To));
  auto Covers = [&](Value *Address) {
    return B.CreateICmpULT(B.CreateSub(Address, Start), Length);
  };
  Value *CoversLoop = Range ? B.CreateAnd(Covers(Range->Low), Covers(Range->High)) : B.getFalse();

  B.SetInsertPoint(&Call);
  Value *Address = B.CreatePtrToInt(Shadow, B.getInt64Ty());
  B.CreateCall(&additionOf(*Call.getModule(), Adjoint->getType()),
               {selectIfActive(B, CoversLoop, B.getTrue(), Covers(Address)),
                B.CreatePtrAdd(To, B.CreateSub(Address, Start)), Shadow, Adjoint})
      ->setAAMetadata(Call.getAAMetadata());
  Call.eraseFromParent();
}

void expandPlannedSums(Function &F, FunctionAnalysisManager &Analyses) {
  Analyses.clear(F, F.getName());
  closeLoops(F, Analyses);
  Expander Steps(F, Analyses);
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (calledSymbol(I) == NoteName)
      Steps.expandNote(cast<CallInst>(I));
    else if (calledSymbol(I).starts_with(AddPrefix))
      Steps.expandAddition(cast<CallInst>(I));
  Analyses.invalidate(F, PreservedAnalyses::none());
  versionOnActivity(F, Analyses);
  locateCalls(F);
  Analyses.clear(F, F.getName());
}

} // namespace kinase
