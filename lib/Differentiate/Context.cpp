#include "Differentiate/Context.h"

#include "Core/Intrinsics.h"
#include "Differentiate/Libraries.h"
#include "Library/Registrations.h"
#include "Loops/Gathering.h"
#include "Loops/Unmasking.h"
#include "NormalForm/PrivateCopy.h"
#include "Rewrites/BorrowedShadows.h"
#include "Rules/IROperations.h"
#include "Rules/Masks.h"
#include "Rules/SpecialFunctions.h"
#include "Shortcuts/Shortcuts.h"
#include "Support/Blocks.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Linking.h"
#include "Support/Marks.h"
#include "Support/Options.h"
#include "Support/Worklist.h"
#include "Target/LargeStack.h"
#include "Target/Nvptx/Nvptx.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Scalar/InstSimplifyPass.h"
#include "llvm/Transforms/Scalar/SCCP.h"

using namespace llvm;

namespace kinase {

ModuleContext::ModuleContext(Module &M, FunctionAnalysisManager &Analyses, bool Pristine,
                             function_ref<void(const Target *)> Prepare)
    : M(M), Analyses(Analyses), Registered(readRegistrations(M)),
      Machine(tripleOf(M).getArch() == Triple::nvptx64 ? createNvptxTarget(M) : Target::create(M)) {
  if (Machine)
    Machine->prepareModule();
  addLibraryRules(M, Registered);
  if (Prepare)
    Prepare(Machine.get());
  insertAll(UsersFunctions, make_pointer_range(M));
  Normal.emplace(M, Analyses, Registered, Pristine);
  if (Machine)
    Normal->MarkIndices = [this](Function &F) { Machine->markIndices(F); };
}

bool isKnownWithoutBody(const Function &F) {
  return marks::Inactive.isOn(F) || marks::Like.isOn(F) || findSpecialFunction(F);
}

/// The function itself, or one that calls it where it is calls that have the derivative.
static Function &subjectOf(Function &F, const Registry &Registered) {
  if (hasUsableBody(F) && !Registered.hasAnyRule(F.getName()) && !isKnownWithoutBody(F))
    return F;
  Function &Caller = *createFunctionLike(F, F.getFunctionType(), ".caller");
  forwardTo(F, Caller);
  return Caller;
}

Function &ModuleContext::normalFormOf(Function &F) {
  dropTwins();
  Function *&Known = NormalForms[&F];
  if (!Known)
    Known = &Normal->normalize(subjectOf(F, Registered));
  return *Known;
}

/// This waits until the problems of their derivative, which may lie at a twin, have been reported.
void ModuleContext::dropTwins() {
  if (std::exchange(HasTwins, false))
    removeTwins(M);
}

void ModuleContext::invalidate(Function &F) {
  dropTwins();
  NormalForms.clear();
  Normal->invalidate(F);
  Analyses.invalidate(F, PreservedAnalyses::none());
}

void ModuleContext::dropUnusedFunctions() {
  Worklist<Function *> Needed;
  for (Function &F : M)
    if (!hasAdded(F) || F.hasExternalLinkage() || any_of(F.users(), IsaPred<ConstantAggregate>))
      Needed.insert(&F);
  for (Function *F : Needed)
    for (Instruction &I : instructions(*F))
      for (Value *Operand : I.operands())
        if (auto *Named = dyn_cast<Function>(Operand))
          Needed.insert(Named);
  SmallVector<Function *> Unneeded;
  for (Function &F : M) {
    Analyses.clear(F, F.getName());
    if (!Needed.contains(&F))
      Unneeded.push_back(&F);
    else if (hasAdded(F))
      stripNameOnlyLocations(F);
  }
  for (Function *F : Unneeded)
    F->dropAllReferences();
  for (Function *F : Unneeded) {
    F->replaceAllUsesWith(PoisonValue::get(F->getType()));
    F->eraseFromParent();
  }
}

/// Most adjoints that go round a loop are zero there, or never change.
static void dropIdlePhis(Function &F, FunctionAnalysisManager &Analyses) {
  FunctionPassManager Passes;
  Passes.addPass(SCCPPass());
  Passes.addPass(InstSimplifyPass());
  Passes.run(F, Analyses);
}

void ModuleContext::finish() {
  bool IsFinal = !awaitsLinker(M);
  dropTwins();
  linkTrials(M);
  dropUnusedFunctions();
  lowerIntrinsics(M, IsFinal);
  // These come last, as an outer derivative needs whole masks, and would gain nothing from the
  // second versions of loops.
  for (Function &F : M) {
    if (!hasAdded(F) || !Machine)
      continue;
    if (!Machine->isGpu() && hasLoops(F))
      dropIdlePhis(F, Analyses);
    if (options::Gather && !Machine->isGpu())
      gatherSums(F, Analyses);
    MaskSet Masks = simplifyMasks(F);
    Analyses.invalidate(F, PreservedAnalyses::none());
    if (!Masks.empty() && !Machine->isGpu())
      addUnmaskedVersions(F, Masks, Analyses);
    if (!IsFinal)
      restoreTestsForNaN(Masks);
  }
  if (IsFinal && Machine && !Machine->isGpu())
    moveToLargeStacks(M, [&](const Function &F) { return hasAdded(F); });
  linkRuntimes(*this);
}

} // namespace kinase
