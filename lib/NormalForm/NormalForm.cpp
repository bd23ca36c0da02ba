#include "NormalForm/NormalForm.h"

#include "Loops/Argmin.h"
#include "Loops/Fusion.h"
#include "Lowering/Eigen/Eigen.h"
#include "Lowering/Kokkos/Kokkos.h"
#include "Lowering/Lowering.h"
#include "Lowering/OpenMP/OpenMP.h"
#include "Lowering/Spawns.h"
#include "NormalForm/ConstantWrites.h"
#include "NormalForm/ControlFlow.h"
#include "NormalForm/Pieces.h"
#include "NormalForm/PrivateCopy.h"
#include "NormalForm/Receivers.h"
#include "NormalForm/Simplify.h"
#include "Restore/Restore.h"
#include "Rules/IROperations.h"
#include "Rules/LibraryFunctions.h"
#include "Rules/Models.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Support/Options.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace kinase {

Normalizer::Normalizer(Module &M, FunctionAnalysisManager &Analyses, const Registry &Registered,
                       bool Pristine)
    : Analyses(Analyses), Registered(Registered), Pristine(Pristine), Targets(M) {}

bool hasUsableBody(const Function &F) {
  return !F.isDeclaration() && !GlobalValue::isInterposableLinkage(F.getLinkage()) &&
         !F.hasFnAttribute(Attribute::Naked) && !F.isPresplitCoroutine() &&
         !marks::LostMarks.isOn(F) && canCopy(F);
}

void Normalizer::invalidate(const Function &F) {
  if (Copies.contains(&F))
    Copies.clear();
  Writers.erase(&F);
}

/// The function whose copy the call should go to, or null if it stays as it is.
Function *Normalizer::bodyFor(const CallBase &Call) const {
  auto *Callee = dyn_cast<Function>(resolveAliases(Call.getCalledOperand()));
  if (!Callee || Callee->isIntrinsic() || Made.contains(Callee) ||
      Callee->getFunctionType() != Call.getFunctionType() || marks::Inactive.isOn(Call) ||
      isForwardingCall(Call) || Registered.statesEffects(Callee->getName(), Call))
    return nullptr;
  if (Registered.hasAnyRule(Callee->getName()))
    return hasUsableBody(*Callee) || findScalarRule(Callee->getName()) ? Callee : nullptr;
  if (findScalarRule(Call) || findLibraryFunction(*Callee))
    return nullptr;
  if (Function *Model = getLibraryCallee(Call) ? findModel(*Callee) : nullptr)
    return Model;
  return hasUsableBody(*Callee) ? Callee : nullptr;
}

Function &Normalizer::copyOf(Function &Source) {
  if (Function *Known = Copies.lookup(&Source))
    return *Known;
  Function &Copy = createPrivateCopy(Source, Registered, Pristine);
  Copies[&Source] = &Copy;
  Progress &P = Made[&Copy];
  P.KeptApart = Source.hasFnAttribute(Attribute::NoInline) && !Source.hasOptNone() &&
                !Source.getName().contains("__device_stub__");
  P.Inlinable = !Registered.hasAnyRule(Source.getName());
  P.CalledOnce = Source.hasOneUse() || Source.hasFnAttribute(Attribute::AlwaysInline);
  if (!Pristine && sourceSymbol(Source) == Source.getName())
    restoreLoops(Copy, Analyses);
  noteReceivers(Copy, Source);
  lowerKokkos(Copy, Source);
  modelEigen(Copy, Source);
  lowerOpenMP(Copy);
  lowerThreadIdioms(Copy, Source);
  P.Inlinable &= !marks::OutOfLine.isOn(Copy);
  tidy(Copy, Analyses);
  return Copy;
}

/// The copy that an inactive call should go to, so that its writes clear shadows. Otherwise null.
Function *Normalizer::writerFor(const CallBase &Call) {
  Function *Callee = Call.getCalledFunction();
  if (!Callee || !marks::Inactive.isOn(Call) || !hasUsableBody(*Callee) || Made.contains(Callee) ||
      Registered.hasAnyRule(Callee->getName()))
    return nullptr;
  auto [Known, IsNew] = Writers.try_emplace(Callee);
  if (!IsNew || !mayBePlainWriter(*Callee))
    return Known->second;
  Function &Copy = createPrivateCopy(*Callee, Registered, Pristine);
  if (!turnIntoConstantWriter(Copy, Analyses))
    return nullptr;
  Made[&Copy].Reached = Stage::Simplified;
  return Known->second = &Copy;
}

/// Sends calls to the copies of their callees, and lists all the copies that are called.
SmallVector<Function *> Normalizer::redirectCalls(Function &Copy) {
  SmallSetVector<Function *, 8> Callees;
  for (CallBase *Call : callsIn(Copy)) {
    if (Function *Body = bodyFor(*Call))
      Call = &redirectToCopy(*Call, copyOf(*Body));
    else if (Function *Writer = writerFor(*Call))
      marks::Inactive.clear(*(Call = &redirectToCopy(*Call, *Writer)));
    if (Made.contains(Call->getCalledFunction()))
      Callees.insert(Call->getCalledFunction());
  }
  Analyses.invalidate(Copy, PreservedAnalyses::none());
  return SmallVector<Function *>(Callees.getArrayRef());
}

/// Whether the callee has no loop, and is given a local array of floats. Inlining may then turn
/// that into values, which can be recomputed and need no shadow.
static bool freesLocalArray(const CallBase &Call) {
  auto IsLocalArray = [](const Value *V) {
    const auto *Local = dyn_cast<AllocaInst>(V->stripInBoundsConstantOffsets());
    Type *Ty = Local ? Local->getAllocatedType() : nullptr;
    if (!isa_and_nonnull<ArrayType>(Ty))
      return false;
    while (Ty->isArrayTy())
      Ty = Ty->getArrayElementType();
    return Ty->isFloatingPointTy();
  };
  return any_of(Call.args(), IsLocalArray) && !hasLoops(*Call.getCalledFunction());
}

bool Normalizer::shouldInline(const CallBase &Call, unsigned CallerSize, bool EvenApart) const {
  constexpr unsigned Tiny = 24, Small = 160, Medium = 500, Large = 800, LargeCaller = 3000;
  Function *Callee = Call.getCalledFunction();
  Progress P = Made.lookup(Callee);
  if (P.Reached != Stage::Copied && belongsInRegion(Call))
    return true;
  if (!options::Inline || P.Reached == Stage::Copied || !P.Inlinable ||
      (P.KeptApart && !EvenApart) || marks::Guess.isOn(Call) || isFork(Call) || isSpawn(Call))
    return false;
  auto &Target = Analyses.getResult<TargetIRAnalysis>(*Callee);
  if (!Target.areInlineCompatible(Call.getCaller(), Callee))
    return false;
  if (P.Size <= Tiny)
    return true;
  if (CallerSize > LargeCaller || Callee->doesNotReturn())
    return false;
  if (P.Size <= Large && freesLocalArray(Call))
    return true;
  bool TakesFunction = any_of(Call.args(), IsaPred<Function>);
  return P.Size <= (P.CalledOnce || TakesFunction ? Medium : Small);
}

bool Normalizer::inlineCallees(Function &Copy) {
  unsigned Size = Copy.getInstructionCount();
  bool Changed = false;
  // From the last call to the first, so that splitting a block moves few instructions.
  for (SmallVector<CallBase *> Calls = callsIn(Copy); !Calls.empty();) {
    CallBase *Call = Calls.pop_back_val();
    if (!shouldInline(*Call, Size))
      continue;
    Size += Made[Call->getCalledFunction()].Size;
    Changed |= inlineCall(*Call);
  }
  Analyses.invalidate(Copy, PreservedAnalyses::none());
  return Changed;
}

/// Simplifies each copy below `Root` after its callees. Simplifying may turn a callback into a
/// direct call, so a copy gets another round for as long as it gains callees.
void Normalizer::simplifyBottomUp(Function &Root) {
  constexpr unsigned MostRounds = 6;
  struct Visit {
    Function *Copy;
    SmallVector<Function *> Waiting;
    unsigned Rounds = 0;
  };
  SmallVector<Visit> Stack;
  SmallPtrSet<Function *, 16> Entered;
  auto Enter = [&](Function &Copy) {
    if (Made[&Copy].Reached == Stage::Copied && Entered.insert(&Copy).second)
      Stack.push_back({&Copy, redirectCalls(Copy)});
  };
  for (Enter(Root); !Stack.empty();) {
    Visit &Top = Stack.back();
    Function &Copy = *Top.Copy;
    if (!Top.Waiting.empty()) {
      Enter(*Top.Waiting.pop_back_val());
      continue;
    }
    if (inlineCallees(Copy) || Top.Rounds == 0)
      simplify(Copy, Analyses);
    if (++Top.Rounds < MostRounds &&
        any_of(callsIn(Copy), [&](CallBase *Call) { return bodyFor(*Call); })) {
      Top.Waiting = redirectCalls(Copy);
      continue;
    }
    Progress &P = Made[&Copy];
    P.Reached = Stage::Simplified;
    P.Size = Copy.getInstructionCount();
    P.Inlinable &= isInlineViable(Copy).isSuccess();
    if (!Registered.hasAnyRule(originalSymbol(Copy)))
      inferAttributes(Copy, Analyses);
    Stack.pop_back();
  }
}

Function &Normalizer::flatten(Function &F) {
  Function &Copy = copyOf(F);
  auto CanInline = [&](CallBase &Call) {
    Function *Callee = Call.getCalledFunction();
    return Made.lookup(Callee).Inlinable &&
           !reaches(*Callee, [&](const Instruction &I) { return calledFunction(I) == Callee; });
  };
  for (simplifyBottomUp(Copy); any_of(make_pointee_range(callsIn(Copy)), CanInline);
       simplifyBottomUp(Copy)) {
    for (CallBase *Call : callsIn(Copy, CanInline))
      inlineCall(*Call);
    Made[&Copy].Reached = Stage::Copied;
  }
  return Copy;
}

/// Passes over `noinline` where a trial shows that an array then disappears.
void Normalizer::inlineForFusion(Function &Copy) {
  constexpr size_t MostCalls = 8;
  unsigned Size = Copy.getInstructionCount();
  SmallVector<CallBase *> Calls = callsIn(Copy, [&](CallBase &Call) {
    return Made.lookup(Call.getCalledFunction()).KeptApart && Call.getCalledFunction() != &Copy &&
           mayHandleTemporary(Call) && shouldInline(Call, Size, /*EvenApart=*/true);
  });
  if (Calls.empty() || Calls.size() > MostCalls)
    return;
  ValueToValueMapTy Map;
  Function &Trial = duplicate(Copy, Map);
  for (CallBase *Call : Calls)
    inlineCall(*cast<CallBase>(Map[Call]));
  simplify(Trial, Analyses);
  simplifyForLastTime(Trial, Analyses);
  LoopPlans Unused;
  bool Gains = fuseTemporary(Trial, Analyses, Unused);
  Analyses.clear(Trial, Trial.getName());
  Trial.eraseFromParent();
  if (!Gains)
    return;
  for (CallBase *Call : Calls)
    inlineCall(*Call);
  simplify(Copy, Analyses);
}

void Normalizer::finish(Function &Copy) {
  simplifyBottomUp(Copy);
  if (std::exchange(Made[&Copy].Reached, Stage::Finished) == Stage::Finished)
    return;
  if (options::Fuse)
    inlineForFusion(Copy);
  simplifyForLastTime(Copy, Analyses);
  constexpr unsigned MostArrays = 8;
  for (unsigned Fused = 0;
       options::Fuse && Fused < MostArrays && fuseTemporary(Copy, Analyses, Plans[&Copy]); Fused++)
    simplify(Copy, Analyses);
  regularizeNests(Copy, Analyses, Plans[&Copy]);
  if (Targets.guessCallees(Copy))
    lowerLibraryCalls(Copy);
  createSpawns(Copy);
  redirectCalls(Copy);
  normalizeControlFlow(Copy, Analyses);
  MarkIndices(Copy);
  if (options::Argmin)
    recomputeArgmins(Copy, Analyses, Plans[&Copy]);
  for (Function *Piece : cutIntoPieces(Copy)) {
    Made[Piece].Reached = Stage::Finished;
    giveFinalShape(*Piece, Analyses);
  }
  giveFinalShape(Copy, Analyses);
}

/// Where a handler may go on to a return, the callees under it must be reversed when they throw.
void Normalizer::makeCalleesCatchable(ArrayRef<Function *> Copies) {
  SmallVector<Function *> Worklist(Copies);
  while (!Worklist.empty()) {
    Function &Caller = *Worklist.pop_back_val();
    BlockSet Live = findLiveBlocks(Caller);
    SmallSetVector<Function *, 4> Callees;
    for (CallBase *Call : callsIn(Caller))
      if (isCaught(*Call, Live) && Made.contains(Call->getCalledFunction()))
        Callees.insert(Call->getCalledFunction());
    for (Function *Callee : Callees)
      if (!marks::Catchable.isOn(*Callee)) {
        makeCatchable(*Callee, Caller.getPersonalityFn());
        giveFinalShape(*Callee, Analyses);
        Worklist.push_back(Callee);
      }
  }
}

Function &Normalizer::normalize(Function &F) {
  Worklist<Function *> Reached(&copyOf(F));
  for (Function *Copy : Reached) {
    finish(*Copy);
    for (CallBase *Call : callsIn(*Copy))
      if (Made.contains(Call->getCalledFunction()))
        Reached.insert(Call->getCalledFunction());
  }
  makeCalleesCatchable(Reached.getArrayRef());
  return *Reached.front();
}

LoopPlans Normalizer::plansBelow(Function &Copy) const {
  LoopPlans All;
  for (Function *F :
       calleesFrom(Copy, [&](CallBase &Call) { return Made.contains(Call.getCalledFunction()); }))
    append_range(All, Plans.lookup(F));
  return All;
}

} // namespace kinase
