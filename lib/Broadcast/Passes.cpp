// Wraps each transformation in a function pass, and strings them together. The pipeline
//
// 1. looks for a loop that is not plain, and stops if there is none;
// 2. hoists invariants, since every later step needs bounds that are known before the loop;
// 3. makes loops countable, in rounds, since cleaning up after one level can expose the next;
// 4. makes their indices affine;
// 5. reports the loops that are still uncountable.
//
// InstCombine has no part in it, since it erases the types in addresses and rewrites floating-point
// operations.

#include "Broadcast/Passes.h"

#include "Broadcast/Indices.h"
#include "Support/Compat.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/InstSimplifyPass.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

using namespace llvm;

namespace kinase {
namespace {

struct Transform {
  StringLiteral Name;
  bool (*Apply)(Loop &, LoopAnalyses &);
};

constexpr Transform DropShapeChecks = {"kinase-drop-shape-checks", dropShapeChecks};

/// These find loops and their trip counts.
constexpr Transform Counting[] = {
    {"kinase-recompute-tests", recomputeTests}, {"kinase-flatten-carries", flattenCarries},
    {"kinase-split-odometers", splitOdometer},  {"kinase-thread-carries", threadCarries},
    {"kinase-rotate-loops", rotateLoop},        DropShapeChecks,
    {"kinase-fold-exit-tests", foldExitTests},
};

/// These make the indices of countable loops affine.
constexpr Transform Indexing[] = {
    {"kinase-split-flat-counters", splitFlatCounter},
    {"kinase-unpin-indices", unpinIndices},
    {"kinase-version-strides", versionOnStrides},
};

constexpr Transform Cleaning[] = {
    DropShapeChecks,
    {"kinase-rewrite-final-indices", rewriteFinalIndices},
};

/// One round is enough for most nests. Some give up a level each round.
constexpr unsigned MaxRounds = 8;

/// Applies a transformation to each loop, the inner ones first.
struct TransformPass : PassInfoMixin<TransformPass> {
  explicit TransformPass(Transform T) : T(T) {}

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &FAM);
  void printPipeline(raw_ostream &OS, function_ref<StringRef(StringRef)>) { OS << T.Name; }
  static bool isRequired() { return true; }

  Transform T;
};

struct ReportPass : PassInfoMixin<ReportPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &FAM);
  static bool isRequired() { return true; }
};

struct PipelinePass : PassInfoMixin<PipelinePass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &FAM);
  static bool isRequired() { return true; }
};

} // namespace

PreservedAnalyses TransformPass::run(Function &F, FunctionAnalysisManager &FAM) {
  LoopInfo &LI = FAM.getResult<LoopAnalysis>(F);
  if (LI.empty())
    return PreservedAnalyses::all();
  LoopAnalyses A = loopAnalyses(
      FAM.getResult<AAManager>(F), FAM.getResult<AssumptionAnalysis>(F),
      FAM.getResult<DominatorTreeAnalysis>(F), LI, FAM.getResult<ScalarEvolutionAnalysis>(F),
      FAM.getResult<TargetLibraryAnalysis>(F), FAM.getResult<TargetIRAnalysis>(F));
  bool Changed = false;
  for (Loop *L : to_vector(LI))
    Changed |= simplifyLoop(L, &A.DT, &LI, &A.SE, &A.AC, nullptr, /*PreserveLCSSA=*/false);
  SmallVector<Loop *, 4> Loops = LI.getLoopsInReverseSiblingPreorder();
  for (Loop *L : reverse(Loops))
    Changed |= L->isLoopSimplifyForm() && T.Apply(*L, A);
  assert(A.DT.verify(DominatorTree::VerificationLevel::Fast) && "the dominator tree is stale");
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

PreservedAnalyses ReportPass::run(Function &F, FunctionAnalysisManager &FAM) {
  if (OptimizationRemarkEmitter::allowExtraAnalysis(F, "kinase"))
    for (Loop *L : FAM.getResult<LoopAnalysis>(F).getLoopsInPreorder())
      reportIfUncountable(*L, FAM.getResult<ScalarEvolutionAnalysis>(F),
                          FAM.getResult<OptimizationRemarkEmitterAnalysis>(F));
  return PreservedAnalyses::all();
}

/// Whether `I` may take an index apart, pin it, or give it a stride of 0 or 1.
static bool mayBendIndex(const Instruction &I) {
  if (!I.getType()->isIntegerTy() || I.getType()->isIntegerTy(1))
    return false;
  return I.isIntDivRem() || isa<SelectInst>(I) || any_of(I.operand_values(), [](const Value *V) {
           return isa<SelectInst>(V) ||
                  (isa<ZExtInst>(V) && cast<ZExtInst>(V)->getSrcTy()->isIntegerTy(1));
         });
}

/// Whether `L` has one simple, countable exit at its latch, and nothing but affine indices.
static bool isPlain(const Loop &L, const LoopInfo &LI, ScalarEvolution &SE) {
  BasicBlock *Latch = L.getLoopLatch();
  std::optional<Outcome> Exit = Latch ? exitOutcome(*Latch, L) : std::nullopt;
  if (!Exit || L.getExitingBlock() != Latch || !isa<ICmpInst>(Exit->Condition) ||
      !SE.hasLoopInvariantBackedgeTakenCount(&L))
    return false;
  for (PHINode &Phi : L.getHeader()->phis())
    if (SE.isSCEVable(Phi.getType()) && !isa<SCEVAddRecExpr>(SE.getSCEV(&Phi)))
      return false;
  return none_of(L.blocks(), [&](BasicBlock *BB) {
    return LI.getLoopFor(BB) == &L && any_of(*BB, mayBendIndex);
  });
}

static bool hasOnlyPlainLoops(Function &F, FunctionAnalysisManager &FAM) {
  LoopInfo &LI = FAM.getResult<LoopAnalysis>(F);
  return all_of(LI.getLoopsInPreorder(), [&](Loop *L) {
    return isPlain(*L, LI, FAM.getResult<ScalarEvolutionAnalysis>(F));
  });
}

static void addHoisting(FunctionPassManager &FPM) {
  FPM.addPass(createFunctionToLoopPassAdaptor(LICMPass(LICMOptions()), /*UseMemorySSA=*/true));
}

static void cleanUp(Function &F, FunctionAnalysisManager &FAM) {
  FunctionPassManager FPM;
  addHoisting(FPM);
  for (Transform T : Cleaning)
    FPM.addPass(TransformPass(T));
  FPM.addPass(InstSimplifyPass());
  FPM.addPass(SimplifyCFGPass());
  FPM.addPass(ADCEPass());
  addHoisting(FPM);
  FPM.run(F, FAM);
}

/// Applies `Transforms`, and cleans up if they changed anything, which it returns.
static bool runStage(ArrayRef<Transform> Transforms, Function &F, FunctionAnalysisManager &FAM) {
  bool Changed = false;
  for (Transform T : Transforms) {
    PreservedAnalyses Preserved = TransformPass(T).run(F, FAM);
    FAM.invalidate(F, Preserved);
    Changed |= !Preserved.areAllPreserved();
  }
  if (Changed)
    cleanUp(F, FAM);
  return Changed;
}

PreservedAnalyses PipelinePass::run(Function &F, FunctionAnalysisManager &FAM) {
  if (hasOnlyPlainLoops(F, FAM))
    return PreservedAnalyses::all();
  FunctionPassManager Hoisting;
  addHoisting(Hoisting);
  Hoisting.run(F, FAM);
  for (unsigned Round = 0; Round != MaxRounds; ++Round)
    if (!runStage(Counting, F, FAM))
      break;
  runStage(Indexing, F, FAM);
  ReportPass().run(F, FAM);
  return PreservedAnalyses::none();
}

void addLoopCanonicalization(FunctionPassManager &FPM) { FPM.addPass(PipelinePass()); }

bool parseLoopPass(StringRef Name, FunctionPassManager &FPM) {
  if (Name == "kinase-canonicalize-loops") {
    addLoopCanonicalization(FPM);
    return true;
  }
  if (Name == "kinase-report-uncountable-loops") {
    FPM.addPass(ReportPass());
    return true;
  }
  for (Transform T : concat<const Transform>(Counting, Indexing, Cleaning))
    if (Name == T.Name) {
      FPM.addPass(TransformPass(T));
      return true;
    }
  return false;
}

} // namespace kinase
