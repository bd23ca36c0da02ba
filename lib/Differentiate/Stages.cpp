#include "Differentiate/Stages.h"

#include "Differentiate/ExtraIterations.h"
#include "Differentiate/OptimisedInput.h"
#include "Library/Fftw/Fftw.h"
#include "Library/Implicit/Implicit.h"
#include "Library/Mpi/Session.h"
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
  if (!callsIn(F, [](CallBase &Call) {
         return calledSymbol(Call) == "__cudaPopCallConfiguration";
       }).empty())
    return refuse("a request on the host names a kernel, but has no launch for it",
                  "launch the kernel in a host function, and make the request for that");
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

Error prepare(Primal &P) {
  ModuleContext &C = P.context();
  const Config &Q = P.config();
  P.show(Stage::NormalForm, P.function());
  if (std::optional<Problem> Found = findScalableVector(P.function()))
    return refuse({*Found});
  P.replace(exposeTransforms(P.function(), Q, C.Registered, *C.Normal, C.Analyses));
  if (Error E = checkSolvers(P.function(), Q, C.Registered, *C.Normal))
    return E;
  P.replace(addExtraIterations(P.function(), C.Registered, Q.M));
  // No analysis has run before this, so none is lost by the changes in place.
  if (exposeShortcuts(P.function(), C.Analyses))
    P.replace(rewriteShortcuts(P.activity(), /*HasHeap=*/!C.Machine->isGpu(), C.Analyses));
  Expected<Function *> Adapted = C.Machine->adapt(P.function(), Q);
  if (!Adapted)
    return Adapted.takeError();
  P.replace(*Adapted);
  C.Analyses.invalidate(P.function(), PreservedAnalyses::none());
  return Error::success();
}

/// Each change may give the other steps more to do.
static void repairUntilStable(Primal &P) {
  ModuleContext &C = P.context();
  while (true)
    if (checkLostSlopes(P.activity(), *C.Machine) || reassemblePieces(P.activity(), C.Analyses))
      P.replace(&P.function());
    else if (Function *Framed = mpi::openSession(P.activity(), C.Analyses))
      P.replace(Framed);
    else
      return;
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
