#include "Requests/Watches.h"

#include "Differentiate/Bisections.h"
#include "Library/Cuda/Cuda.h"
#include "NormalForm/PrivateCopy.h"
#include "Requests/Interface.h"
#include "Rules/IRRules.h"
#include "Support/Calls.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral WatchPrefix = "_ZN6kinase6detail15watch_decisions";

SmallVector<CallBase *> watchesIn(Function &F) {
  return callsIn(F, [](CallBase &Call) {
    return Call.getCalledOperand()->getName().starts_with(WatchPrefix);
  });
}

/// A number that changes where the instruction has a kink or a jump. Null if it has none.
static Value *emitOutcome(IRBuilderBase &B, Instruction &I) {
  if (isa<FCmpInst, FPToSIInst, FPToUIInst>(I))
    return &I;
  const ScalarRule *Rule = findOperation(I);
  if (!Rule)
    return nullptr;
  if (none_of(seq<unsigned>(I.getNumOperands()), [&](unsigned N) { return dependsOn(*Rule, N); }))
    return &I;
  Constant *Zero = Constant::getNullValue(I.getType());
  if (Rule->Name == "fabs" || Rule->Name == "copysign")
    return B.CreateFCmpOLT(I.getOperand(Rule->Name == "copysign"), Zero);
  if (Rule->Name == "sqrt" || Rule->Name == "hypot")
    return B.CreateFCmpOEQ(&I, Zero);
  if (Rule->Name == "fmod" || Rule->Name == "remainder")
    return emitPartial(B, *Rule, I, 1).V;
  return choosesOperand(I) || Rule->Name == "fdim" ? emitPartial(B, *Rule, I, 0).V : nullptr;
}

static void reportDecision(Instruction &I, FunctionCallee Observer) {
  IRBuilder<> B(I.getContext());
  setInsertPointAfter(B, I);
  Value *Outcome = emitOutcome(B, I);
  if (!Outcome || isa<ScalableVectorType>(Outcome->getType()))
    return;
  Value *Place = B.CreateGlobalString(describeDecision(I));
  auto *Vector = dyn_cast<FixedVectorType>(Outcome->getType());
  for (unsigned Lane : seq(Vector ? Vector->getNumElements() : 1)) {
    Value *One = B.CreateFreeze(Vector ? B.CreateExtractElement(Outcome, Lane) : Outcome);
    B.CreateCall(Observer,
                 {Place, One->getType()->isIntegerTy() ? B.CreateSIToFP(One, B.getDoubleTy())
                                                       : B.CreateFPCast(One, B.getDoubleTy())})
        ->setDoesNotThrow();
  }
}

static Function &watch(Function &Normal, FunctionCallee Observer) {
  SmallVector<Function *> Copies =
      duplicateWithCallees(Normal, [](const Function &) { return true; });
  for (Function *F : Copies) {
    F->removeFnAttr(Attribute::Memory);
    for (CallBase *Call : callsTo(*F))
      Call->removeFnAttr(Attribute::Memory);
    for (Instruction *I : SmallVector<Instruction *>(make_pointer_range(instructions(*F))))
      if (!I->isTerminator() && !I->getType()->isVoidTy() &&
          !is_contained(Copies, calledFunction(*I)))
        reportDecision(*I, Observer);
    locateCalls(*F);
  }
  return *Copies.front();
}

void replaceWatches(Module &M, Normalizer &Normal) {
  SmallVector<CallBase *> Watches;
  for (Function &F : M)
    if (F.getName().starts_with(WatchPrefix))
      append_range(Watches, callsTo(F));
  auto *ObserverTy = FunctionType::get(
      Type::getVoidTy(M.getContext()),
      {PointerType::getUnqual(M.getContext()), Type::getDoubleTy(M.getContext())}, false);
  for (CallBase *Call : Watches) {
    auto *Adapter = cast<Function>(Call->getArgOperand(0));
    auto *Observer = cast<Function>(Call->getArgOperand(Call->arg_size() - 1));
    // A normal form with calls to CUDA can't run, and the decisions of kernels are out of sight.
    Function &Copy = Normal.normalize(*Adapter);
    eraseCall(*Call, cuda::needsDerivative(Copy) ? Adapter : &watch(Copy, {ObserverTy, Observer}));
  }
}

} // namespace kinase
