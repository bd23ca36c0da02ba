// What has a derivative on a CPU, or would seem to, but has none on a GPU.
#include "Core/Intrinsics.h"
#include "Support/Diagnostics.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace kinase::nvptx {

static StringRef intrinsicName(const Instruction &I) {
  StringRef Name = calledSymbol(I);
  return Name.consume_front("llvm.nvvm.") ? Name : "";
}

static StringRef assemblyOf(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  return Call && Call->isInlineAsm()
             ? StringRef(cast<InlineAsm>(Call->getCalledOperand())->getAsmString())
             : "";
}

bool isBlockBarrier(const Instruction &I) { return intrinsicName(I).starts_with("barrier"); }

/// Whether it orders the accesses of different threads.
static bool synchronizes(const Instruction &I) {
  static constexpr StringLiteral Words[] = {"bar.",     "barrier",  "membar",   "fence",
                                            "cp.async", ".acquire", ".release", ".acq_rel"};
  if (const auto *Load = dyn_cast<LoadInst>(&I))
    return isAcquireOrStronger(Load->getOrdering());
  if (const auto *Store = dyn_cast<StoreInst>(&I))
    return isReleaseOrStronger(Store->getOrdering());
  return isa<FenceInst>(I) || any_of(Words, [&](StringRef Word) {
           return intrinsicName(I).contains(Word) || assemblyOf(I).contains(Word);
         });
}

namespace {
class LimitFinder {
public:
  LimitFinder(const ActivityAnalysis &Activity, ProgramFacts &Program)
      : Activity(Activity), Tree(Activity.types().tree()), Program(Program) {}
  void run();

private:
  bool hasShadow(Site S, const Value *Pointer) const {
    return Activity.carrierOf(*S.In, Pointer).hasPointer();
  }
  bool readsShadowed(Site S, const Value *V, unsigned Depth = 6) const;
  void refuse(Site S, const Twine &Cause, const Twine &Cure);
  void inspectSynchronization(Site S);
  void inspectHalves(Site S);
  void inspectCall(Site S);
  void inspectGlobal(Site S, const GlobalVariable &Global);

  const ActivityAnalysis &Activity;
  const CallTree &Tree;
  ProgramFacts &Program;
  StringSet<> Causes;
};
} // namespace

void LimitFinder::refuse(Site S, const Twine &Cause, const Twine &Cure) {
  if (Causes.insert(Cause.str()).second)
    Program.Problems.push_back(Tree.problem(S, Cause, Cure));
}

void LimitFinder::inspectSynchronization(Site S) {
  const Instruction &I = S.instruction();
  if (I.isVolatile() && sourceOf(I) && Activity.isActive(S))
    refuse(S, "active data is read as volatile, as if threads ran in step",
           "drop volatile, and order the threads with __syncwarp() or __syncthreads()");
  if (Tree.config().M == Mode::Forward || marks::Barrier.isOn(I))
    return;
  if (synchronizes(I))
    refuse(S,
           "reverse mode can't retrace this way of synchronising threads: a fence or a flag, a "
           "partial or asynchronous barrier, or one across blocks",
           "use __syncthreads() or __syncwarp(), and end the kernel where blocks have to meet");
  const Function *Callee = S.role() == Role::Inactive ? calledFunction(I) : nullptr;
  if (Callee && reaches(*Callee, synchronizes))
    refuse(S, "the inactive function " + inQuotes(*Callee) + " synchronises threads out of sight",
           "move the barrier out of it, or don't mark it inactive");
}

bool LimitFinder::readsShadowed(Site S, const Value *V, unsigned Depth) const {
  if (const auto *Load = dyn_cast<LoadInst>(V))
    return hasShadow(S, Load->getPointerOperand());
  return Depth > 0 && isa<CastInst, BinaryOperator, PHINode, SelectInst>(V) &&
         any_of(cast<User>(V)->operands(),
                [&](const Value *Operand) { return readsShadowed(S, Operand, Depth - 1); });
}

/// CUDA keeps half precision in integers, so the analyses do not see it come from the caller.
void LimitFinder::inspectHalves(Site S) {
  const auto &Call = cast<CallBase>(S.instruction());
  if (any_of(Call.args(),
             [&](const Value *V) { return V->getType()->isIntegerTy() && readsShadowed(S, V); }))
    refuse(S, "this operation on halves has no derivative",
           "convert to float and use ordinary arithmetic, call cuBLAS for a product of matrices, "
           "or move it into a function and "
           "register a rule for that");
}

void LimitFinder::inspectCall(Site S) {
  const auto &Call = cast<CallBase>(S.instruction());
  if (S.role() == Role::Unknown && assemblyOf(Call).contains("f16"))
    inspectHalves(S);
  const LibraryFunction *Known = S.library();
  if (Known && Known->K == LibraryFunction::Release && Tree.config().M == Mode::Reverse &&
      (Activity.types().of(*S.In, Call.getArgOperand(Known->First)).Origins & FromCaller))
    refuse(S, "the function frees a block of the caller's that has a shadow",
           "free it after the request");
}

void LimitFinder::inspectGlobal(Site S, const GlobalVariable &Global) {
  auto IsPassed = [&](const Config::Parameter &P) { return P.Global == &Global; };
  if (Global.getAddressSpace() != SharedSpace)
    refuse(S,
           "active data passes through the device variable " + inQuotes(Global) +
               ", whose shadow no block could clear for all the others",
           "make the request on the host, or pass its address as an argument, with a shadow");
  else if (any_of(Tree.config().Parameters, IsPassed))
    refuse(S, "the shared variable " + inQuotes(Global) + " is both passed and used by name",
           "use it through the parameter alone");
  else if (isDynamicShadow(Global) || (isDynamicShared(Global) && Tree.config().Width > 1))
    refuse(S, "dynamic shared memory has room for only one derivative, of the first order",
           "give the shared array a fixed size");
}

void LimitFinder::run() {
  for (Site S : Tree.sites()) {
    if (S.In->UnderRule)
      continue;
    inspectSynchronization(S);
    if (isa<CallBase>(S.instruction()))
      inspectCall(S);
    for (const Value *Operand : S.instruction().operands())
      if (const auto *Global = dyn_cast<GlobalVariable>(getUnderlyingObject(Operand));
          Global && is_contained(Program.Globals, Global))
        inspectGlobal(S, *Global);
  }
}

Error checkSplit(const Function &F) {
  auto IsShared = [](const Value *V) {
    return V->getType()->isPointerTy() && isShared(getUnderlyingObject(V));
  };
  if (reaches(F, [&](const Instruction &I) {
        return marks::Barrier.isOn(I) || isExchange(I) || any_of(I.operands(), IsShared);
      }))
    return refuse("split modes can't record shared memory, barriers or shuffles",
                  "use __enzyme_autodiff or __enzyme_fwddiff");
  return Error::success();
}

void findLimits(const ActivityAnalysis &Activity, ProgramFacts &Program) {
  LimitFinder(Activity, Program).run();
}

} // namespace kinase::nvptx
