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

#include "Broadcast/Surgery.h"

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

/// Says whether it changed the function.
using Stage = std::function<bool(Function &, FunctionAnalysisManager &)>;

struct BroadcastPass : PassInfoMixin<BroadcastPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &FAM) const {
    return Run(F, FAM) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
  void printPipeline(raw_ostream &OS, function_ref<StringRef(StringRef)>) const { OS << Name; }
  static bool isRequired() { return true; }

  StringRef Name;
  Stage Run;
};

} // namespace

/// Applies a transformation to each loop, the inner ones first.
static bool applyToLoops(Transform T, Function &F, FunctionAnalysisManager &FAM) {
  if (FAM.getResult<LoopAnalysis>(F).empty())
    return false;
  LoopAnalyses A = loopAnalysesOf(F, FAM);
  bool Changed = false;
  for (Loop *L : to_vector(A.LI))
    Changed |= simplifyLoop(L, &A.DT, &A.LI, &A.SE, &A.AC, nullptr, /*PreserveLCSSA=*/false);
  SmallVector<Loop *, 4> Loops = A.LI.getLoopsInReverseSiblingPreorder();
  for (Loop *L : reverse(Loops))
    if (L->isLoopSimplifyForm() && T.Apply(*L, A)) {
      tidyNest(*L, A);
      Changed = true;
    }
  assert(A.DT.verify(DominatorTree::VerificationLevel::Fast) && "the dominator tree is stale");
  if (Changed)
    FAM.invalidate(F, PreservedAnalyses::none());
  return Changed;
}

static BroadcastPass passFor(Transform T) {
  return {{}, T.Name, [T](Function &F, FunctionAnalysisManager &FAM) {
            return applyToLoops(T, F, FAM);
          }};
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
  if (!Exit || L.getExitingBlock() != Latch || !isa<ICmpInst>(Exit->Condition) || !isRegular(L, SE))
    return false;
  return none_of(L.blocks(), [&](BasicBlock *BB) {
    return LI.getLoopFor(BB) == &L && any_of(*BB, mayBendIndex);
  });
}

static void addHoisting(FunctionPassManager &FPM) {
  FPM.addPass(createFunctionToLoopPassAdaptor(LICMPass(LICMOptions()), /*UseMemorySSA=*/true));
}

static void cleanUp(Function &F, FunctionAnalysisManager &FAM) {
  FunctionPassManager FPM;
  addHoisting(FPM);
  for (Transform T : Cleaning)
    FPM.addPass(passFor(T));
  FPM.addPass(InstSimplifyPass());
  FPM.addPass(SimplifyCFGPass());
  FPM.addPass(ADCEPass());
  addHoisting(FPM);
  FPM.run(F, FAM);
}

/// Applies `Transforms`, and cleans up if they changed anything, which it returns.
static bool runStage(ArrayRef<Transform> Transforms, Function &F, FunctionAnalysisManager &FAM) {
  bool Changed = false;
  for (Transform T : Transforms)
    Changed |= applyToLoops(T, F, FAM);
  if (Changed)
    cleanUp(F, FAM);
  return Changed;
}

static bool canonicalizeLoops(Function &F, FunctionAnalysisManager &FAM) {
  LoopInfo &LI = FAM.getResult<LoopAnalysis>(F);
  if (all_of(LI.getLoopsInPreorder(),
             [&](Loop *L) { return isPlain(*L, LI, FAM.getResult<ScalarEvolutionAnalysis>(F)); }))
    return false;
  FunctionPassManager Hoisting;
  addHoisting(Hoisting);
  Hoisting.run(F, FAM);
  for (unsigned Round = 0; Round != MaxRounds; ++Round)
    if (!runStage(Counting, F, FAM))
      break;
  runStage(Indexing, F, FAM);
  reportUncountableLoops(F, FAM);
  return true;
}

void addLoopCanonicalization(FunctionPassManager &FPM) {
  parseLoopPass("kinase-canonicalize-loops", FPM);
}

bool parseLoopPass(StringRef Name, FunctionPassManager &FPM) {
  SmallVector<BroadcastPass, 16> All = {
      {{}, "kinase-canonicalize-loops", canonicalizeLoops},
      {{}, "kinase-report-uncountable-loops", reportUncountableLoops}};
  for (Transform T : concat<const Transform>(Counting, Indexing, Cleaning))
    All.push_back(passFor(T));
  auto *Found = find_if(All, [&](const BroadcastPass &P) { return P.Name == Name; });
  if (Found != All.end())
    FPM.addPass(std::move(*Found));
  return Found != All.end();
}

} // namespace kinase
