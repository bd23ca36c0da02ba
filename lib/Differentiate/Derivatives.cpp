#include "Differentiate/Derivatives.h"

#include "Analysis/Printers.h"
#include "Checkpoint/Checkpoint.h"
#include "Forward/Tangent.h"
#include "Library/Cuda/Cuda.h"
#include "Library/Threads/Threads.h"
#include "Loops/Counterparts.h"
#include "Loops/Widener.h"
#include "Reverse/Gradient.h"
#include "Rules/IROperations.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Shadow/ActivityTests.h"
#include "Shortcuts/Shortcuts.h"
#include "Support/Blocks.h"
#include "Support/Functions.h"
#include "Support/Options.h"
#include "Target/VectorMath.h"
#include "VectorMode/Repeats.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/EscapeEnumerator.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase {

namespace {
class Derivatives final : public DerivativeProvider {
public:
  Derivatives(Primal &P, GlobalShadows &Globals)
      : Machine(*P.context().Machine), Analyses(P.context().Analyses), Globals(Globals), P(P) {
    P.finishPlans();
    for (GlobalVariable *Global : P.facts().Globals)
      Globals.of(*Global);
  }

  /// Defines the derivative, and all that it needs.
  Expected<Derivative> make(const DerivativeKey &Key);
  Expected<Function *> createEntry(const DerivativeKey &Key, ArrayRef<Config::Parameter> Passed);

  Derivative derivativeOf(const DerivativeKey &Key) override;
  GlobalVariable &shadowOf(GlobalVariable &Global) override { return Globals.of(Global); }

private:
  Error define(const DerivativeKey &Key, const Derivative &D);
  Error tidy(Function &F);
  Error tune(Function &F);

  const Target &Machine;
  FunctionAnalysisManager &Analyses;
  GlobalShadows &Globals;
  const Primal &P;
  std::map<DerivativeKey, Derivative> Declared;
  SmallVector<DerivativeKey> Undefined;
  /// Callers come before their callees.
  SmallVector<Function *> Defined;
  SmallPtrSet<const Function *, 4> Iterations;
};
} // namespace

Derivative Derivatives::derivativeOf(const DerivativeKey &Key) {
  auto [Entry, IsNew] = Declared.try_emplace(Key);
  Derivative &D = Entry->second;
  if (!IsNew)
    return D;
  D.First = firstSignature(Key).declare();
  if (Key.M == Mode::Reverse && Key.Split && Key.Facts->HasFloats && !Key.isUntaped()) {
    D.Second = Signature(Key, Signature::Adjoint).declare();
    D.Second->setDoesNotThrow();
  }
  if (Key.Facts->F->doesNotThrow())
    D.First->setDoesNotThrow();
  Undefined.push_back(Key);
  return D;
}

/// Fixed-size locals have to come first, or inlining a call before them would make them dynamic.
static void hoistLocals(Function &F) {
  BasicBlock &Entry = F.getEntryBlock();
  for (Instruction &I : make_early_inc_range(Entry))
    if (auto *Local = dyn_cast<AllocaInst>(&I);
        Local && Local->isStaticAlloca() && &I != &Entry.front())
      I.moveBefore(Entry, Entry.begin());
}

/// The inner loop of a nest is often a short row, which four vectors at a time would overshoot.
/// Interleaving gains only where a sum is carried.
static void preferShortVectorLoops(const LoopInfo &Loops) {
  static constexpr const char *Interleave = "llvm.loop.interleave.count";
  auto IsFloat = [](const PHINode &Phi) { return Phi.getType()->isFPOrFPVectorTy(); };
  for (Loop *L : Loops.getLoopsInPreorder())
    if (L->isInnermost() && !L->isOutermost() && none_of(L->getHeader()->phis(), IsFloat) &&
        !findOptionMDForLoop(L, Interleave))
      addStringMetadataToLoop(L, Interleave, 1);
}

static Error verify(Function &F) {
  std::string Findings;
  raw_string_ostream OS(Findings);
  if (!verifyFunction(F, &OS))
    return Error::success();
  // The rest of the compiler would crash on it.
  F.dropAllReferences();
  IRBuilder<>(BasicBlock::Create(F.getContext(), "", &F)).CreateUnreachable();
  return refuse("internal error: the derivative of " + inQuotes(F) + " is not valid (" +
                    StringRef(Findings).split('\n').first + ")",
                "report this as a fault in Kinase, with the source file", Problem::Internal);
}

Error Derivatives::tidy(Function &F) {
  hoistLocals(F);
  locateCalls(F);
  Analyses.clear(F, F.getName());
  if (Error E = verify(F))
    return E;
  FunctionPassManager Passes;
  Passes.addPass(SROAPass(SROAOptions::PreserveCFG));
  Passes.addPass(EarlyCSEPass());
  Passes.addPass(ADCEPass());
  Passes.addPass(SimplifyCFGPass(SimplifyCFGOptions().speculateBlocks(false)));
  Passes.run(F, Analyses);
  return Error::success();
}

static bool opensOrClosesArena(const CallInst &Call) {
  return is_contained({"kinase_arena_open", "kinase_arena_close", "kinase_budget_share"},
                      Call.getCalledOperand()->getName());
}

/// Removes the arenas that are opened and closed, and at most passed to what does not use them.
static void dropIdleArenas(Function &F) {
  auto IsIdle = [](const Use &U) {
    const auto *Call = dyn_cast<CallInst>(U.getUser());
    const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    return Callee && (Callee->isDeclaration()
                          ? opensOrClosesArena(*Call) && U.getOperandNo() == 0
                          : !Callee->isVarArg() && Callee->getArg(U.getOperandNo())->use_empty());
  };
  for (Instruction &Arena : F.getEntryBlock()) {
    if (!isa<AllocaInst>(Arena) || !all_of(Arena.uses(), IsIdle))
      continue;
    for (Use &U : make_early_inc_range(Arena.uses()))
      if (auto &Call = *cast<CallInst>(U.getUser()); opensOrClosesArena(Call))
        Call.eraseFromParent();
  }
}

/// Brings the derivatives of outlined iterations back into their loops, and shapes loops for the
/// vectoriser.
Error Derivatives::tune(Function &F) {
  SmallVector<CallBase *> Calls = callsIn(F, [&](CallBase &Call) {
    return isa<CallInst>(Call) && Iterations.contains(Call.getCalledFunction());
  });
  for (CallBase *Call : Calls) {
    InlineFunctionInfo Info;
    InlineFunction(*Call, Info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
  }
  dropIdleArenas(F);
  if (Error E = Calls.empty() ? Error::success() : tidy(F))
    return E;
  if (Machine.isGpu() || Iterations.contains(&F))
    return Error::success();
  if (options::Gather)
    preferShortVectorLoops(Analyses.getResult<LoopAnalysis>(F));
  versionOnActivity(F, Analyses);
  offerWideVectorMath(F, Analyses.getResult<TargetLibraryAnalysis>(F));
  locateCalls(F);
  return verify(F);
}

Error Derivatives::define(const DerivativeKey &Key, const Derivative &D) {
  Emission E = {Key, D, *this, Machine};
  remarkMixedPointers(*Key.Facts);
  if (Key.Facts->Rule && Key.Width > 1 && !Key.Facts->Rule->knowsVectorMode()) {
    if (Error Wrong = repeatRule(E))
      return Wrong;
  } else if (Key.Facts->Rule) {
    Key.Facts->Rule->define(E);
  } else if (Key.Team != TeamRole::None && Key.Team != TeamRole::Member) {
    if (Error Wrong = defineLaunch(E))
      return Wrong;
  } else if (Key.M == Mode::Forward) {
    emitTangent(E);
  } else if (Key.isUntaped()) {
    emitUntaped(E);
  } else if (Key.Tapes == Taping::Budgeted) {
    const LoopPlan *Plan =
        find_if(P.plans(), [&](const LoopPlan &Each) { return Each.Segment == Key.Facts->F; });
    for (Function *F : emitBudgeted(E, Plan->Place))
      if (Error Wrong = tidy(*F))
        return Wrong;
  } else {
    emitGradient(E, Analyses);
  }
  // LLVM would inline any function that is called once, and so turn a chain of calls into one
  // function that takes quadratic time to optimise.
  const unsigned LongestInlined = 1000 * Key.Width;
  bool InChain = !Defined.empty() && any_of(Key.Facts->Values, [](const auto &Entry) {
    return Entry.second.Callee && !Entry.second.Callee->Reductions;
  });
  for (Function *F : {D.First, D.Second}) {
    if (!F)
      continue;
    if (Error Wrong = widen(*F, Key.Width).moveInto(F))
      return Wrong;
    if (Error Wrong = tidy(*F))
      return Wrong;
    settleComparisons(*F);
    if (Key.isUntaped())
      hoistLogs(*F, Analyses);
    Defined.push_back(F);
    if (Key.Facts->Reductions && F->getInstructionCount() <= LongestInlined)
      Iterations.insert(F);
    else if (InChain || F->getInstructionCount() > LongestInlined)
      F->addFnAttr(Attribute::NoInline);
  }
  return Error::success();
}

static Constant *personalityFor(Function &Gradient) {
  if (Gradient.hasPersonalityFn())
    return Gradient.getPersonalityFn();
  auto All = make_filter_range(*Gradient.getParent(), std::mem_fn(&Function::hasPersonalityFn));
  return All.empty() ? nullptr : All.begin()->getPersonalityFn();
}

Expected<Derivative> Derivatives::make(const DerivativeKey &Key) {
  Derivative Root = derivativeOf(Key);
  while (!Undefined.empty()) {
    DerivativeKey Next = Undefined.pop_back_val();
    if (Error E = define(Next, Declared[Next]))
      return E;
  }
  for (Function *F : reverse(Defined))
    if (Error E = tune(*F))
      return E;
  return Root;
}

/// The first loop whose tape may be large and that is not checkpointed, with the reason.
static std::string findLoopToBlame(ArrayRef<LoopPlan> Plans) {
  for (const LoopPlan &Plan : Plans)
    for (const Decision &D : Plan.Decisions)
      if (D.What == Choice::Checkpoint && !D.Taken)
        return Plan.Place + ", which is not checkpointed, as " + D.Text;
  return "";
}

/// Straight-line code needs no budget, and the optimiser can then drop its arena.
static bool isStraightLine(Function &F) {
  return !hasLoops(F) && all_of(instructions(F), [](Instruction &I) {
    return isa<AllocaInst>(I) ? cast<AllocaInst>(I).isStaticAlloca()
                              : !isa<CallBase>(I) || isa<IntrinsicInst>(I) || findScalarRule(I);
  });
}

Expected<Function *> Derivatives::createEntry(const DerivativeKey &Key,
                                              ArrayRef<Config::Parameter> Passed) {
  Expected<Derivative> Made = make(Key);
  if (!Made)
    return Made.takeError();
  Function *Root = Made->First;
  Signature Own = firstSignature(Key);
  Value *Arena = Own.arguments(*Root).Arena;
  bool UsesDevice = any_of(make_first_range(Declared), [](const DerivativeKey &Each) {
    return Each.Facts->Rule && Each.Facts->Rule->deviceEffects();
  });
  bool NeedsArena = UsesDevice || (Arena && !Arena->use_empty());
  bool Spawns = any_of(Declared, [](const auto &D) { return D.first.Team == TeamRole::Spawn; });
  if (!NeedsArena && !Spawns && Globals.empty())
    return &wideOf(*Root, Key.Width);
  Function *Entry = createFunctionLike(*Root, Root->getFunctionType(), ".entry");
  if (Root->doesNotThrow())
    Entry->setDoesNotThrow();
  else if (NeedsArena)
    Entry->setPersonalityFn(personalityFor(*Root));
  IRBuilder<> B(BasicBlock::Create(Root->getContext(), "", Entry));
  Globals.emitReset(B, Machine);
  Bundle Given = Own.arguments(*Entry);
  SmallVector<std::tuple<Value *, Value *, Value *>, 1> Lent;
  for (auto [Primal, Shadow, Each] : zip(Given.Primals, Given.Shadows, Passed)) {
    if (!Shadow || !Globals.contains(Each.Global))
      continue;
    Value *Hidden = B.CreatePtrAdd(&Globals.of(*Each.Global), B.getInt64(Each.Offset));
    Value *IsConstant = B.CreateOr(B.CreateIsNull(Shadow), B.CreateICmpEQ(Shadow, Primal));
    Lent.emplace_back(std::exchange(Shadow, Hidden), Hidden,
                      B.CreateSelect(IsConstant, B.getInt64(0), B.getInt64(Each.Bytes)));
  }
  auto CopyShadows = [&](bool Back) {
    for (auto [Callers, Hidden, Bytes] : Lent)
      B.CreateMemCpy(Back ? Callers : Hidden, Align(1), Back ? Hidden : Callers, Align(1), Bytes);
  };
  CopyShadows(/*Back=*/false);
  const Config &Q = P.config();
  bool Throws = Q.MayThrow && !Spawns;
  std::optional<Budget> Allowed;
  if (NeedsArena) {
    Arena = Machine.openArena(B);
    if (Q.Budget != BudgetKind::None && !isStraightLine(*Key.Facts->F))
      Allowed.emplace(B, Machine, Arena, B.CreatePtrToInt(Given.Arena, B.getInt64Ty()), Throws,
                      findLoopToBlame(P.plans()));
    if (UsesDevice)
      cuda::beginRequest(B, Machine, Arena);
    Given.Arena = Arena;
    Machine.protectShadows(B, Given);
    Given.Arena = arenaForRoot(B, Key, Arena);
  }
  Value *Call = B.CreateCall(Root, Own.flattenArguments(Given));
  if (Spawns)
    callRoutine(B, ExpectJoinedName, B.getVoidTy());
  CopyShadows(/*Back=*/true);
  createReturn(B, unpack(B, Call));
  WeakTrackingVH Started = Call;
  for (EscapeEnumerator Exits(*Entry); IRBuilder<> *Exit = NeedsArena ? Exits.Next() : nullptr;) {
    if (Allowed)
      Allowed->close(*Exit);
    Machine.closeArena(*Exit, Arena);
  }
  if (Allowed && Throws)
    Allowed->throwOnExcess(*cast<CallBase>(Started));
  if (Root->getSubprogram()) {
    giveOwnScope(*Entry, *Root);
    locateCalls(*Entry);
  }
  if (Error E = verify(*Entry))
    return E;
  if (Key.Width > 1)
    setVaryingSignature(*Entry, Own.varying());
  return widen(*Entry, Key.Width);
}

DerivativeKey keyOfEntry(Primal &P) {
  const Config &Q = P.config();
  return {P.facts().Root, Q.M, /*Split=*/Q.M == Mode::Forward, Q.NeedsResult, Q.Width};
}

Expected<Function *> emitEntry(Primal &P) {
  GlobalShadows Globals(P.config().Width);
  Expected<Function *> Entry =
      Derivatives(P, Globals).createEntry(keyOfEntry(P), P.config().Parameters);
  if (Entry)
    P.show(Stage::Derivative, **Entry);
  return Entry;
}

Expected<Derivative> emitSweeps(Primal &P, GlobalShadows &Globals) {
  Expected<Derivative> Sweeps = Derivatives(P, Globals).make({P.facts().Root, Mode::Reverse});
  if (Sweeps)
    for (Function *F : {Sweeps->First, Sweeps->Second})
      if (F)
        P.show(Stage::Derivative, *F);
  return Sweeps;
}

} // namespace kinase
