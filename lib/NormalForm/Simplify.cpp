#include "NormalForm/Simplify.h"

#include "Broadcast/Passes.h"
#include "Core/Intrinsics.h"
#include "Loops/Hoisting.h"
#include "Loops/Ragged.h"
#include "Loops/Reductions.h"
#include "Loops/Splitting.h"
#include "Loops/Summary.h"
#include "Lowering/Atomics.h"
#include "Lowering/Lowering.h"
#include "Lowering/ThrownObjects.h"
#include "NormalForm/ConstantWrites.h"
#include "NormalForm/Lengths.h"
#include "NormalForm/PackedMembers.h"
#include "NormalForm/TypeTags.h"
#include "Rules/OpenMPRoutines.h"
#include "Support/Blocks.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Options.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/MemorySSAUpdater.h"
#include "llvm/Analysis/MustExecute.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/IPO/FunctionAttrs.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/IndVarSimplify.h"
#include "llvm/Transforms/Scalar/InstSimplifyPass.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopDeletion.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"
#include "llvm/Transforms/Scalar/LoopRotation.h"
#include "llvm/Transforms/Scalar/LoopUnrollPass.h"
#include "llvm/Transforms/Scalar/LowerConstantIntrinsics.h"
#include "llvm/Transforms/Scalar/LowerExpectIntrinsic.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Scalar/TailRecursionElimination.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/BuildLibCalls.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

static void cleanUp(Function &F, FunctionAnalysisManager &Analyses) {
  FunctionPassManager Passes;
  Passes.addPass(SROAPass(SROAOptions::ModifyCFG));
  Passes.addPass(EarlyCSEPass(/*UseMemorySSA=*/true));
  Passes.addPass(InstSimplifyPass());
  Passes.addPass(SimplifyCFGPass());
  Passes.run(F, Analyses);
}

/// Tells the optimiser what it knows of the library functions that `F` calls, as -O2 does first.
static void describeLibraryCallees(Function &F, FunctionAnalysisManager &Analyses) {
  const TargetLibraryInfo &Library = Analyses.getResult<TargetLibraryAnalysis>(F);
  for (CallBase *Call : callsIn(F))
    if (Function *Callee = Call->getCalledFunction();
        Callee && Callee->isDeclaration() && !Callee->isIntrinsic())
      inferNonMandatoryLibFuncAttrs(*Callee, Library);
}

static void lowerCalls(Function &F, FunctionAnalysisManager &Analyses) {
  bool Changed = lowerLibraryCalls(F);
  locateCalls(F);
  if (Changed) {
    Analyses.invalidate(F, PreservedAnalyses::none());
    cleanUp(F, Analyses);
  }
}

/// Keeps a `restrict` scalar that is sure to be stored to in a local, and stores it at the end.
static void localizeOutputs(Function &F) {
  for (Argument &Output : F.args()) {
    auto Stores = [&](Instruction &I) { return isa<StoreInst>(I) && I.getOperand(1) == &Output; };
    auto First = Output.hasNoAliasAttr() ? find_if(F.front(), Stores) : F.front().end();
    if (First == F.front().end() || Output.hasOneUse() ||
        !First->getOperand(0)->getType()->isFloatingPointTy())
      continue;
    Type *Ty = First->getOperand(0)->getType();
    auto IsPlain = [&](User *U) {
      auto &I = *cast<Instruction>(U);
      return (Stores(I) || isa<LoadInst>(I)) && getLoadStoreType(&I) == Ty && !I.isVolatile() &&
             !I.isAtomic();
    };
    auto MayLeave = [](Instruction &I) { return I.mayThrow() || isConvergent(I); };
    if (!all_of(Output.users(), IsPlain) || any_of(instructions(F), MayLeave))
      continue;
    Align Alignment = getLoadStoreAlignment(&*First);
    IRBuilder<> B(&*F.front().getFirstNonPHIOrDbgOrAlloca());
    AllocaInst *Local = createLocal(B, Ty);
    Output.replaceAllUsesWith(Local);
    B.CreateStore(B.CreateAlignedLoad(Ty, &Output, Alignment), Local);
    for (BasicBlock &Block : F)
      if (isa<ReturnInst>(Block.getTerminator())) {
        B.SetInsertPoint(Block.getTerminator());
        B.SetCurrentDebugLocation(First->getDebugLoc());
        B.CreateAlignedStore(B.CreateLoad(Ty, Local), &Output, Alignment);
      }
  }
}

/// C takes `const int n = 8; float a[n];` for an array of variable length. A small one becomes a
/// plain local, as its scope ends before it is made again.
static bool fixArrayLengths(Function &F) {
  constexpr uint64_t MostBytes = 4096;
  bool Changed = false, NeedsScopes = false;
  SmallVector<Instruction *> ScopeEnds;
  for (BasicBlock &Block : F) {
    bool IsScoped = false;
    for (Instruction &I : make_early_inc_range(Block)) {
      IsScoped |= match(&I, m_Intrinsic<Intrinsic::stacksave>());
      if (match(&I, m_Intrinsic<Intrinsic::stackrestore>())) {
        ScopeEnds.push_back(&I);
        IsScoped = false;
      }
      auto *Array = dyn_cast<AllocaInst>(&I);
      if (!Array || (Array->isStaticAlloca() && !Array->isArrayAllocation()))
        continue;
      std::optional<TypeSize> Bytes = Array->getAllocationSize(F.getDataLayout());
      if (!IsScoped || !Bytes || Bytes->isScalable() || *Bytes > MostBytes) {
        NeedsScopes = true;
        continue;
      }
      IRBuilder<> B(Array);
      uint64_t Length = cast<ConstantInt>(Array->getArraySize())->getZExtValue();
      AllocaInst *Fixed = createLocal(B, ArrayType::get(Array->getAllocatedType(), Length));
      Fixed->setAlignment(Array->getAlign());
      Array->replaceAllUsesWith(Fixed);
      Array->eraseFromParent();
      Changed = true;
    }
  }
  if (Changed && !NeedsScopes)
    for (Instruction *End : ScopeEnds)
      End->eraseFromParent();
  return Changed;
}

/// ScalarEvolution won't compute a trip count from a quotient whose divisor might be zero, even
/// after the program has. It takes a frozen one as it is.
static void freezeQuotients(Function &F) {
  for (Instruction &I : instructions(F))
    if (I.getOpcode() == Instruction::UDiv && !isa<Constant>(I.getOperand(1)))
      wrapUses(I, [&](IRBuilderBase &B) { return B.CreateFreeze(&I); });
}

/// Gives a block's loads of one integer one address, so that EarlyCSE sees that two bounds are
/// equal.
static void shareAddresses(Function &F) {
  for (BasicBlock &Block : F) {
    SmallDenseMap<std::pair<Value *, int64_t>, Value *> Addresses;
    for (Instruction &I : Block)
      if (isa<LoadInst>(I) && I.getType()->isIntegerTy()) {
        int64_t Offset = 0;
        Value *Own = I.getOperand(0);
        Value *Base = GetPointerBaseWithConstantOffset(Own, Offset, F.getDataLayout());
        Value *First = Addresses.try_emplace({Base, Offset}, Own).first->second;
        if (First->getType() == Own->getType())
          I.setOperand(0, First);
      }
  }
}

/// LLVM makes an inner loop of a `continue` that leaves a sum as it is. If that is a shortcut at an
/// equality, it would then be taken for a loop's exit.
static void shareLatches(Function &F, FunctionAnalysisManager &Analyses) {
  auto TestsEquality = [](const BasicBlock *Block) {
    return any_of(*Block, [](const Instruction &I) {
      return isa<FCmpInst>(I) && cast<FCmpInst>(I).isEquality();
    });
  };
  if (none_of(make_pointer_range(F), TestsEquality))
    return;
  LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(F);
  DominatorTree &Dominators = Analyses.getResult<DominatorTreeAnalysis>(F);
  for (Loop *L : Loops.getLoopsInPreorder()) {
    SmallVector<BasicBlock *> Latches;
    L->getLoopLatches(Latches);
    if (Latches.size() > 1 && any_of(L->blocks(), TestsEquality) &&
        all_of(Latches, [](BasicBlock *Latch) { return isa<BranchInst>(Latch->getTerminator()); }))
      SplitBlockPredecessors(L->getHeader(), Latches, ".latch", &Dominators, &Loops);
  }
  Analyses.invalidate(F, PreservedAnalyses::none());
}

namespace {
/// Asks for a short loop to be unrolled if it goes through a local array of floats, which can then
/// become values. The unroller does not know that this saves a tape and a shadow.
struct UnrollOverLocalsPass : PassInfoMixin<UnrollOverLocalsPass> {
  static PreservedAnalyses run(Loop &L, LoopAnalysisManager &, LoopStandardAnalysisResults &A,
                               LPMUpdater &) {
    constexpr size_t MostTrips = 8, MostInstructions = 800;
    auto StepsThroughLocal = [&](Instruction &I) {
      Value *Address = getLoadStorePointerOperand(&I);
      return Address && getLoadStoreType(&I)->isFloatingPointTy() &&
             isa<AllocaInst>(getUnderlyingObject(Address)) && recurrenceOf(Address, L, A.SE);
    };
    size_t Trips = L.getNumBlocks() == 1 ? A.SE.getSmallConstantTripCount(&L) : 0;
    if (Trips && Trips <= MostTrips && Trips * L.getHeader()->size() <= MostInstructions &&
        hasUnrollTransformation(&L) == TM_Unspecified && any_of(*L.getHeader(), StepsThroughLocal))
      addStringMetadataToLoop(&L, "llvm.loop.unroll.count", Trips);
    return PreservedAnalyses::all();
  }
};

/// A load loses its type's tag when it is hoisted, so it has to leave the whole nest at once.
/// LNICM would do that, but its sinking takes any phi with one entry for an exit's.
struct HoistFromNestPass : PassInfoMixin<HoistFromNestPass> {
  static PreservedAnalyses run(Loop &L, LoopAnalysisManager &, LoopStandardAnalysisResults &A,
                               LPMUpdater &) {
    if (!L.isOutermost() || L.isInnermost())
      return PreservedAnalyses::all();
    MemorySSAUpdater Updater(A.MSSA);
    SinkAndHoistLICMFlags Flags(/*IsSink=*/false, L, *A.MSSA);
    OptimizationRemarkEmitter Remarks(L.getHeader()->getParent());
    ICFLoopSafetyInfo Safety;
    Safety.computeLoopSafetyInfo(&L);
    if (!hoistRegion(A.DT.getNode(L.getHeader()), &A.AA, &A.LI, &A.DT, &A.AC, &A.TLI, &L, Updater,
                     &A.SE, &Safety, Flags, &Remarks, /*LoopNestMode=*/true,
                     /*AllowSpeculation=*/true))
      return PreservedAnalyses::all();
    A.SE.forgetLoopDispositions();
    PreservedAnalyses Kept = getLoopPassPreservedAnalyses();
    Kept.preserve<MemorySSAAnalysis>();
    return Kept;
  }
};
} // namespace

void tidy(Function &F, FunctionAnalysisManager &Analyses) {
  describeLibraryCallees(F, Analyses);
  FunctionPassManager Passes;
  Passes.addPass(LowerExpectIntrinsicPass());
  Passes.addPass(SROAPass(SROAOptions::ModifyCFG));
  Passes.addPass(SimplifyCFGPass());
  Passes.run(F, Analyses);
  noteElementTypes(F);
  lowerCalls(F, Analyses);
}

/// Makes a loop of a function that ends by calling itself, whose depth no stack may hold.
static void eliminateTailRecursion(Function &F, FunctionAnalysisManager &Analyses) {
  if (callsIn(F, [&](CallBase &Call) { return Call.getCalledFunction() == &F; }).size() != 1)
    return;
  FunctionPassManager Passes;
  Passes.addPass(TailCallElimPass());
  Passes.run(F, Analyses);
  for (CallBase *Call : callsIn(F))
    if (auto *Plain = dyn_cast<CallInst>(Call))
      Plain->setTailCall(false);
}

void simplify(Function &F, FunctionAnalysisManager &Analyses) {
  localizeOutputs(F);
  Analyses.invalidate(F, PreservedAnalyses::none());
  cleanUp(F, Analyses);
  eliminateTailRecursion(F, Analyses);
  bool Changed = fixArrayLengths(F);
  if (forwardPackedMembers(F) || Changed) {
    Analyses.invalidate(F, PreservedAnalyses::none());
    cleanUp(F, Analyses);
  }
  // One container's length may be that of the one before.
  constexpr unsigned MostRounds = 4;
  for (unsigned Round = 0; Round < MostRounds && recoverLengths(F, Analyses); Round++)
    cleanUp(F, Analyses);
  if (hasLoops(F)) {
    shareLatches(F, Analyses);
    shareAddresses(F);
    Analyses.invalidate(F, PreservedAnalyses::allInSet<CFGAnalyses>());
    LoopPassManager Shaping, Hoisting, Counting;
    Shaping.addPass(LoopRotatePass());
    // Indices are widened first, as LICM regroups their sums and forgets that they can't overflow.
    Shaping.addPass(IndVarSimplifyPass());
    Hoisting.addPass(LICMPass(LICMOptions()));
    Counting.addPass(IndVarSimplifyPass());
    Counting.addPass(LoopDeletionPass());
    Counting.addPass(UnrollOverLocalsPass());
    Counting.addPass(LoopFullUnrollPass());
    FunctionPassManager Passes;
    Passes.addPass(createFunctionToLoopPassAdaptor(std::move(Shaping)));
    Passes.addPass(createFunctionToLoopPassAdaptor(HoistFromNestPass(), /*UseMemorySSA=*/true));
    Passes.addPass(createFunctionToLoopPassAdaptor(std::move(Hoisting), /*UseMemorySSA=*/true));
    // A bound that was loaded again would look like a change, for which the unroller peels.
    Passes.addPass(EarlyCSEPass(/*UseMemorySSA=*/true));
    Passes.addPass(createFunctionToLoopPassAdaptor(std::move(Counting)));
    Passes.run(F, Analyses);
    cleanUp(F, Analyses);
  }
  lowerCalls(F, Analyses);
}

/// Where all paths into a join have the derivative of one value, the paths need none. That takes
/// the rare case of a complex product, which calls the library, out of the derivative.
static void mergeGrafts(Function &F, FunctionAnalysisManager &Analyses) {
  auto PartOf = [](Value *V, unsigned Index) {
    return isGraft(*V) ? cast<CallInst>(V)->getArgOperand(Index) : V;
  };
  for (BasicBlock &Block : F)
    for (PHINode &Phi : Block.phis()) {
      if (none_of(Phi.incoming_values(), [](Value *V) { return isGraft(*V); }))
        continue;
      Value *Model = PartOf(Phi.getIncomingValue(0), 1);
      if (any_of(Phi.incoming_values(), [&](Value *V) { return PartOf(V, 1) != Model; }) ||
          !Analyses.getResult<DominatorTreeAnalysis>(F).dominates(Model, &Phi))
        continue;
      for (Use &Incoming : Phi.incoming_values())
        Incoming.set(PartOf(Incoming, 0));
      wrapUses(Phi, [&](IRBuilderBase &B) { return createGraft(B, &Phi, Model); });
    }
}

void simplifyForLastTime(Function &F, FunctionAnalysisManager &Analyses) {
  mergeGrafts(F, Analyses);
  FunctionPassManager Passes;
  Passes.addPass(LowerConstantIntrinsicsPass());
  // A loop in which threads have to meet can't have versions.
  if (options::CanonicalizeLoops && hasLoops(F) && none_of(instructions(F), isConvergent))
    addLoopCanonicalization(Passes);
  Passes.addPass(ADCEPass());
  Passes.run(F, Analyses);
  freezeQuotients(F);
  relayThrownObjects(F);
  lowerAtomics(F);
  clearReturnSlots(F);
  Analyses.invalidate(F, PreservedAnalyses::none());
}

static void hoistInvariants(Function &F, FunctionAnalysisManager &Analyses) {
  LoopPassManager Hoisting;
  Hoisting.addPass(IndVarSimplifyPass());
  Hoisting.addPass(LICMPass(LICMOptions()));
  FunctionPassManager Passes;
  Passes.addPass(createFunctionToLoopPassAdaptor(std::move(Hoisting), /*UseMemorySSA=*/true));
  Passes.run(F, Analyses);
  cleanUp(F, Analyses);
}

static void hoistLoads(Function &F, FunctionAnalysisManager &Analyses) {
  if (hoistGuardedLoads(F, Analyses))
    hoistInvariants(F, Analyses);
  closeLoops(F, Analyses);
}

/// The analyses of a team, and of a GPU's threads, tell by a loop's shape who owns an element.
static bool mayReshapeLoops(Function &F) {
  return options::CanonicalizeLoops && !isGpu(tripleOf(*F.getParent())) &&
         callsIn(F, [](CallBase &Call) { return findOpenMPRoutine(calledSymbol(Call)); }).empty();
}

void regularizeNests(Function &F, FunctionAnalysisManager &Analyses, LoopPlans &Plans) {
  if (!hasLoops(F))
    return;
  hoistLoads(F, Analyses);
  if (mergeSteps(F, Analyses))
    cleanUp(F, Analyses);
  if (!mayReshapeLoops(F))
    return;
  for (auto *Reshape : {versionRaggedLoops, splitIndexSets}) {
    closeLoops(F, Analyses);
    if (Reshape(F, Analyses, Plans)) {
      cleanUp(F, Analyses);
      hoistInvariants(F, Analyses);
      hoistLoads(F, Analyses);
    }
  }
}

void inferAttributes(Function &F, FunctionAnalysisManager &Analyses) {
  F.setMemoryEffects(computeFunctionBodyMemoryAccess(F, Analyses.getResult<AAManager>(F)));
  auto MayThrow = [](const Instruction &I) { return I.mayThrow(/*IncludePhaseOneUnwind=*/true); };
  if (none_of(instructions(F), MayThrow))
    F.setDoesNotThrow();
}

} // namespace kinase
