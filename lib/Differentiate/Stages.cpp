#include "Differentiate/Stages.h"

#include "Differentiate/ExtraIterations.h"
#include "Differentiate/Libraries.h"
#include "Differentiate/OptimisedInput.h"
#include "NormalForm/PrivateCopy.h"
#include "Rewrites/BorrowedShadows.h"
#include "Rewrites/Reassembly.h"
#include "Rules/ScalarRules.h"
#include "Shortcuts/Shortcuts.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Linking.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

Error checkTarget(const ModuleContext &Context) {
  if (Context.Machine)
    return Error::success();
  return refuse("derivatives for the target '" + tripleOf(Context.M).str() + "' are not supported",
                "compile for a 64-bit little-endian CPU, or for CUDA", Problem::UnsupportedTarget);
}

Expected<Function *> normalize(Function &F, const Config &Q) {
  if (Error E = checkTarget(*Q.Context))
    return E;
  if (F.isDeclaration() && !Q.Context->Registered.ruleFor(F.getName(), Q.M) &&
      !findScalarRule(F.getName()) && !isKnownWithoutBody(F))
    return refuse(inQuotes(F) + " has no body in this source file, so it can't be differentiated",
                  "make the request in the file that defines it, or register a rule for it" +
                      adviceOnOtherFiles(F),
                  Problem::MissingBody);
  return &Q.Context->normalFormOf(F);
}

std::optional<Problem> findScalableVector(Function &Root) {
  auto IsScalable = [](const Value *V) { return V->getType()->isScalableTy(); };
  auto CallsCopy = [](CallBase &Call) { return isPrivateCopy(*Call.getCalledFunction()); };
  for (Function *F : calleesFrom(Root, CallsCopy))
    for (Instruction &I : instructions(*F))
      if (IsScalable(&I) || any_of(I.operand_values(), IsScalable))
        return Problem{&I, "a scalable vector, whose length is not known, can't be differentiated",
                       "write a plain loop, use vectors of a fixed length, or move the code into a "
                       "function of another source file and register a rule for that"};
  return std::nullopt;
}

static Expected<Function *> refuseScalableVectors(Primal &P) {
  if (std::optional<Problem> Found = findScalableVector(P.function()))
    return refuse({*Found});
  return nullptr;
}

static Expected<Function *> addIterations(Primal &P) {
  return addExtraIterations(P.function(), P.context().Registered, P.config().M);
}

/// No analysis has run before this, so none is lost by the changes in place.
static Expected<Function *> tryGeneralSides(Primal &P) {
  ModuleContext &C = P.context();
  return exposeShortcuts(P.function(), C.Analyses)
             ? rewriteShortcuts(P.activity(), /*HasHeap=*/!C.Machine->isGpu(), C.Analyses)
             : nullptr;
}

static Expected<Function *> adaptToMachine(Primal &P) {
  return P.context().Machine->adapt(P.function(), P.config());
}

static Expected<Function *> guardLostSlopes(Primal &P) {
  return checkLostSlopes(P.activity(), *P.context().Machine) ? &P.function() : nullptr;
}

static Expected<Function *> reassembleFloats(Primal &P) {
  return reassemblePieces(P.activity(), P.context().Analyses) ? &P.function() : nullptr;
}

static void addHooks(SmallVectorImpl<Rewrite *> &Steps, Rewrite *LibraryHooks::*Hook) {
  for (const LibraryHooks &Library : libraries())
    if (Library.*Hook)
      Steps.push_back(Library.*Hook);
}

Error prepare(Primal &P) {
  P.show(Stage::NormalForm, P.function());
  SmallVector<Rewrite *> Steps = {refuseScalableVectors};
  addHooks(Steps, &LibraryHooks::Prepare);
  Steps.append({addIterations, tryGeneralSides, adaptToMachine});
  for (Rewrite *Step : Steps) {
    Expected<Function *> Changed = Step(P);
    if (!Changed)
      return Changed.takeError();
    if (*Changed)
      P.replace(**Changed);
  }
  P.context().Analyses.invalidate(P.function(), PreservedAnalyses::none());
  return Error::success();
}

/// Each change may give the other steps more to do. None of them refuses.
static void repairUntilStable(Primal &P) {
  SmallVector<Rewrite *> Steps = {guardLostSlopes, reassembleFloats};
  addHooks(Steps, &LibraryHooks::Repair);
  for (size_t Next = 0; Next < Steps.size();)
    if (Function *Changed = cantFail(Steps[Next++](P))) {
      P.replace(*Changed);
      Next = 0;
    }
}

void repair(Primal &P) {
  ModuleContext &C = P.context();
  repairUntilStable(P);
  if (Function *Twinned =
          C.Machine->isGpu() ? nullptr : borrowShadows(P.activity(), *C.Normal, C.Analyses)) {
    C.HasTwins = true;
    P.revise(*Twinned);
    repairUntilStable(P);
  }
}

void optimizeLoops(Primal &P) {
  if (P.optimizeLoops())
    repairUntilStable(P);
}

} // namespace kinase
