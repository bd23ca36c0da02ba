#include "Driver/Watches.h"

#include "Driver/Interface.h"
#include "NormalForm/PrivateCopy.h"
#include "Rules/IRRules.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral WatchPrefix = "_ZN6kinase6detail15watch_decisions";

SmallVector<CallBase *> watchesIn(Function &F) {
  SmallVector<CallBase *> Found;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I);
        Call && Call->getCalledOperand()->getName().starts_with(WatchPrefix))
      Found.push_back(Call);
  return Found;
}

static std::string functionAt(const DILocation &Loc) {
  const DISubprogram *Scope = Loc.getScope()->getSubprogram();
  return readableName(Scope->getLinkageName().empty() ? Scope->getName() : Scope->getLinkageName());
}

static bool isInLibrary(const DILocation &Loc) {
  return Loc.getFilename().starts_with("/usr/") || StringRef(functionAt(Loc)).starts_with("std::");
}

std::string describeDecision(const Instruction &I) {
  const ScalarRule *Rule = findScalarRule(I);
  std::string What = Rule ? Rule->Name.str() : isa<FCmpInst>(I) ? "the comparison" : "the rounding";
  const DILocation *Loc = I.getDebugLoc();
  if (!Loc)
    return What + " in " + inQuotes(*I.getFunction());
  while (Loc->getInlinedAt() && isInLibrary(*Loc))
    Loc = Loc->getInlinedAt();
  return What + " in '" + functionAt(*Loc) + "' " +
         (Loc->getLine() ? ("at " + Loc->getFilename() + ":" + Twine(Loc->getLine())).str()
                         : "(compile with -g for the line)");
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

namespace {
/// Makes the copies for one observer.
class Watcher {
public:
  explicit Watcher(FunctionCallee Observer) : Observer(Observer) {}
  Function &watch(Function &Normal);

private:
  Function &copyOf(Function &Normal);

  FunctionCallee Observer;
  DenseMap<Function *, Function *> Copies;
  SmallVector<Function *> Unfinished;
};
} // namespace

Function &Watcher::copyOf(Function &Normal) {
  Function *&Copy = Copies[&Normal];
  if (!Copy) {
    ValueToValueMapTy Map;
    Copy = Unfinished.emplace_back(&duplicate(Normal, Map));
    Copy->removeFnAttr(Attribute::Memory);
  }
  return *Copy;
}

Function &Watcher::watch(Function &Normal) {
  Function &Root = copyOf(Normal);
  while (!Unfinished.empty()) {
    Function &F = *Unfinished.pop_back_val();
    for (Instruction *I : SmallVector<Instruction *>(make_pointer_range(instructions(F)))) {
      auto *Call = dyn_cast<CallBase>(I);
      if (Function *Callee = Call ? Call->getCalledFunction() : nullptr;
          Callee && isPrivateCopy(*Callee) && !Callee->isDeclaration()) {
        Call->setCalledFunction(&copyOf(*Callee));
        Call->removeFnAttr(Attribute::Memory);
      } else if (!I->isTerminator() && !I->getType()->isVoidTy()) {
        reportDecision(*I, Observer);
      }
    }
    locateCalls(F);
  }
  return Root;
}

void serveWatches(Module &M, Normalizer &Normal) {
  SmallVector<CallBase *> Watches;
  for (Function &F : M)
    if (F.getName().starts_with(WatchPrefix))
      append_range(Watches, callsTo(F));
  auto *ObserverTy = FunctionType::get(
      Type::getVoidTy(M.getContext()),
      {PointerType::getUnqual(M.getContext()), Type::getDoubleTy(M.getContext())}, false);
  for (CallBase *Watch : Watches) {
    CallInst *Call = dropUnwindEdge(*Watch);
    auto *Adapter = cast<Function>(Call->getArgOperand(0));
    Watcher Copier({ObserverTy, cast<Function>(Call->getArgOperand(Call->arg_size() - 1))});
    Call->replaceAllUsesWith(&Copier.watch(Normal.normalize(*Adapter)));
    Call->eraseFromParent();
  }
}

} // namespace kinase
