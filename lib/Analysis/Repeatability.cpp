#include "Analysis/Repeatability.h"

#include "Analysis/Types.h"
#include "NormalForm/PrivateCopy.h"
#include "Rules/IROperations.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Functions.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {

using LF = LibraryFunction;

static bool isPointerTyped(const Value *V) { return V->getType()->isPtrOrPtrVectorTy(); }

/// Whether a library call writes nothing but streams, and the locals of its caller.
static bool writesOnlyStreams(const CallBase &Call, const LF &Known) {
  return Known.K == LF::Observe || Known.allocates() || all_of(Call.args(), [&](const Use &U) {
           return !isPointerTyped(U) || isa<AllocaInst, Function>(getUnderlyingObject(U)) ||
                  (Known.K == LF::Inert &&
                   is_contained({LF::Out, LF::ReadsText, LF::ReadsBytes, LF::Path},
                                Known.useOf(Call, U.getOperandNo())));
         });
}

std::optional<SmallVector<GlobalVariable *>> onlyWrittenGlobals(const CallBase &Call) {
  SmallVector<GlobalVariable *> Globals;
  auto WritesMore = [&](const Instruction &I) {
    const auto *Inner = dyn_cast<CallBase>(&I);
    if (const Value *To = destinationOf(I)) {
      auto *Object = const_cast<Value *>(getUnderlyingObject(To));
      if (auto *Global = dyn_cast<GlobalVariable>(Object))
        Globals.push_back(Global);
      return !isa<AllocaInst, GlobalVariable>(Object);
    }
    if (!I.mayWriteToMemory() || isAssumeLikeIntrinsic(&I) || findScalarRule(I))
      return false;
    const Function *Callee = Inner ? Inner->getCalledFunction() : nullptr;
    const LF *Known = findLibraryFunction(I);
    return !Callee || (Callee->isDeclaration() && !(Known && writesOnlyStreams(*Inner, *Known)));
  };
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || Callee->isDeclaration() || reaches(*Callee, WritesMore))
    return std::nullopt;
  return Globals;
}

static bool isPure(const Function &F) {
  return F.doesNotAccessMemory() || (!F.isDeclaration() && !reaches(F, [](const Instruction &I) {
           const Value *Pointer = getLoadStorePointerOperand(&I);
           const Value *Object = Pointer ? getUnderlyingObject(Pointer) : nullptr;
           const auto *Global = dyn_cast_or_null<GlobalVariable>(Object);
           const Function *Callee = calledFunction(I);
           return I.mayReadOrWriteMemory() && !isa_and_nonnull<AllocaInst>(Object) &&
                  !(Global && Global->isConstant()) && !isAssumeLikeIntrinsic(&I) &&
                  !findScalarRule(I) && (!Callee || Callee->isDeclaration());
         }));
}

static Repetition repetitionOfRule(Site S) {
  auto &Call = cast<CallBase>(S.instruction());
  const Function &Callee = *Call.getCalledFunction();
  if (S.effects() && S.effects()->Publishes)
    return {false, "other processes may look at its memory"};
  if (none_of(Call.args(), isPointerTyped) && !isPointerTyped(&Call) && isPure(Callee))
    return {};
  return {false,
          S.effects() ? nullptr : "it calls a function with a rule, whose effects are unknown"};
}

/// The constructors, destructors and messages of the standard exceptions.
static bool isOfException(StringRef Symbol) {
  static constexpr StringLiteral Names[] = {"_error", "exception", "invalid_argument",
                                            "out_of_range", "bad_"};
  return Symbol.starts_with("_Z") && !Symbol.contains("basic_ostream") &&
         any_of(Names, [&](StringRef Name) { return Symbol.contains(Name); });
}

static Repetition repetitionOfLibrary(const CallBase &Call, const LF &Known) {
  StringRef Symbol = calledSymbol(Call);
  if (is_contained({"kinase_fail_if", "kinase_memalign", "kinase_block_size"}, Symbol) ||
      findOpenMPRoutine(Symbol))
    return {Symbol == "omp_get_wtime"};
  if (Symbol.starts_with("kinase_") || Known.isCounted())
    return {false, "it takes a gradient that has a tape, or makes a view"};
  if (Known.allocates() || Known.K == LF::Release || Known.K == LF::BlockSize)
    return {};
  if (Symbol.starts_with("__asan_") || Symbol.starts_with("__sanitizer_"))
    return {false, "it tells a sanitizer what memory is in use"};
  if (Symbol.contains("exception_ptr") || Symbol.contains("current_exception"))
    return {false, "it keeps an exception"};
  bool Throws = Call.doesNotReturn() || isOfException(Symbol) ||
                (Symbol.starts_with("__cxa_") && !Symbol.contains("guard") &&
                 !Symbol.contains("atexit") && !Symbol.contains("demangle"));
  if (Throws && Symbol.contains("basic_string"))
    return {false, "it catches an exception that is made from a string"};
  return {!Throws && Symbol != "__dynamic_cast" &&
          (!Call.doesNotAccessMemory() || isPointerTyped(&Call))};
}

Repetition repetitionOf(Site S) {
  const auto &Call = cast<CallBase>(S.instruction());
  switch (S.role()) {
  case Role::Ruled:
    return repetitionOfRule(S);
  case Role::Library:
    return repetitionOfLibrary(Call, *S.library());
  case Role::Inactive:
  case Role::Unknown:
    return {!Call.doesNotReturn() && (!Call.doesNotAccessMemory() || Call.isInlineAsm())};
  case Role::Scalar:
    return {false, any_of(Call.args(),
                          [](const Value *V) { return isPointerTyped(V) && !isa<AllocaInst>(V); })
                       ? "a math function stores one of its results"
                       : nullptr};
  default:
    return {};
  }
}

WhyNot againstEarlierLoops(Site S) {
  const Instruction &I = S.instruction();
  StringRef Symbol = calledSymbol(I);
  if (Symbol.starts_with("omp_set_") && !Symbol.ends_with("lock"))
    return "the settings of OpenMP change";
  if (is_contained({"fesetround", "fesetenv", "feupdateenv"}, Symbol))
    return "the rounding mode changes";
  if (S.library() && S.library()->isCounted())
    return "a view of Kokkos may be freed";
  if (isSpawn(I))
    return "a thread is started";
  if (S.In->InTeam || Symbol.starts_with("__cxa_guard_"))
    return nullptr;
  bool Publishes = isa<StoreInst, CallBase, FenceInst>(I) && synchronizationOf(I) != Sync::None;
  return Publishes ? "another thread may be told to look at its state" : nullptr;
}

} // namespace kinase
