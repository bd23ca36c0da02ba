// Under -flto each file is optimised before the linker sees it. That would inline functions which
// have rules, and lose derivatives in other ways, and the linker would drop the registrations, to
// which nothing refers. So a module is *postponed*: it goes to the linker as the front end made it,
// and is optimised there, once the requests have been replaced.
//
// With -kinase-whole-program all modules are postponed. Without it the linker may not have the
// plugin, so a module is postponed only if it can't do without: if a request lacks a body, or if it
// has marks but nothing else to do. One that is not postponed loses its marks on the way, and the
// linker then refuses to differentiate its functions. It does the same where a file was optimised
// first, and may have inlined a function that turns out to have a rule.
#include "Driver/WholeProgram.h"

#include "Differentiate/OptimisedInput.h"
#include "Requests/Interface.h"
#include "Requests/Requests.h"
#include "Rules/KokkosRoutines.h"
#include "Rules/Masks.h"
#include "Support/Linking.h"
#include "Support/Marks.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace kinase {

static cl::opt<bool> WholeProgram("kinase-whole-program", cl::ReallyHidden);

/// It is added to the names of entry points, where a linker without the plugin will show it.
static constexpr StringLiteral Advice =
    " (kinase: link with -fuse-ld=lld -Wl,--load-pass-plugin=Kinase.so)";

static bool isRegistration(const GlobalVariable &G) {
  return G.hasInitializer() && G.getName().contains("__enzyme_");
}

static bool isAnnotationText(const GlobalVariable &G) {
  const auto *Text = G.hasInitializer() ? dyn_cast<ConstantDataArray>(G.getInitializer()) : nullptr;
  return Text && G.getSection() == "llvm.metadata" &&
         Text->getRawDataValues().starts_with("enzyme_");
}

static bool isCalledEntryPoint(const Function &F) {
  return entryPointOf(F) != EntryPoint::None && !F.use_empty();
}

/// Whether the module says more about derivatives than its requests do.
static bool hasMarks(const Module &M) {
  return any_of(M.globals(), isRegistration) || any_of(M.globals(), isAnnotationText) ||
         any_of(M, [](const Function &F) {
           return isCalledEntryPoint(F) && !isRequest(*F.user_back());
         });
}

/// The functions that registrations and annotations name. A rule comes after its function.
static SmallVector<Function *> markedFunctions(Module &M, bool WithRules = true) {
  SmallVector<Constant *> Parts;
  for (GlobalVariable &G : M.globals()) {
    if (isRegistration(G) && !WithRules && isa<ConstantAggregate>(G.getInitializer()))
      Parts.push_back(G.getInitializer()->getAggregateElement(0U));
    else if (isRegistration(G))
      Parts.push_back(G.getInitializer());
    else if (G.getName() == "llvm.global.annotations")
      for (Value *Annotation : G.getInitializer()->operands())
        if (auto *Text = dyn_cast<GlobalVariable>(cast<Constant>(Annotation)->getOperand(1));
            Text && isAnnotationText(*Text))
          Parts.push_back(cast<Constant>(Annotation));
  }
  return functionsIn(Parts);
}

static void postpone(Module &M) {
  // The inliner for `always_inline` is one of the passes that can't be skipped.
  SmallVector<Function *> Marked = markedFunctions(M);
  for (Function &F : M)
    if (F.hasFnAttribute(Attribute::AlwaysInline) && !F.isDeclarationForLinker() &&
        (is_contained(Marked, &F) || kokkos::isMemberOfOwner(F.getName()))) {
      F.removeFnAttr(Attribute::AlwaysInline);
      marks::InlineLater.set(F);
    }
  SmallVector<GlobalValue *> Registrations;
  for (GlobalVariable &G : M.globals())
    if (isRegistration(G)) {
      // Several files may have one of the same name.
      G.setLinkage(GlobalValue::InternalLinkage);
      G.setComdat(nullptr);
      Registrations.push_back(&G);
    }
  appendToCompilerUsed(M, Registrations);
  for (Function &F : M)
    if (isCalledEntryPoint(F))
      F.setName(F.getName() + Advice);
    else if (!F.isDeclaration())
      marks::Postponed.set(F);
}

Outcome replaceOrPostpone(Module &M, FunctionAnalysisManager &Analyses) {
  bool MayWait = isForFullLTO(M) && !isSanitized(M);
  bool HasMarks = MayWait && hasMarks(M);
  if (MayWait &&
      (WholeProgram || (any_of(M, isCalledEntryPoint) ? lacksBodies(M, Analyses) : HasMarks))) {
    postpone(M);
    return Outcome::Postponed;
  }
  bool UsesInterface = usesInterface(M);
  if (UsesInterface)
    replaceRequests(M, Analyses, /*Pristine=*/true);
  for (Function &F : M) {
    if (!MayWait || F.isDeclaration())
      continue;
    marks::SourceFile.set(F, M.getSourceFileName());
    if (HasMarks && UsesInterface)
      marks::LostMarks.set(F);
  }
  return UsesInterface ? Outcome::Replaced : Outcome::Untouched;
}

/// Finds what the optimiser may have done to the files that did not wait for the linker.
static void distrustOptimisedFiles(Module &M) {
  auto CameEarly = [](const Function &F) {
    return !F.isDeclaration() && !marks::Postponed.isOn(F);
  };
  auto FileOf = [](const Function &F) { return marks::SourceFile.get(F).value_or(""); };
  SmallVector<Function *> Marked = markedFunctions(M);
  StringSet<> MayHaveInlined;
  for (Function *F : markedFunctions(M, /*WithRules=*/false))
    if (CameEarly(*F) && !F->hasFnAttribute(Attribute::NoInline))
      MayHaveInlined.insert(FileOf(*F));
  for (Function &F : make_filter_range(M, CameEarly)) {
    noteTestsForConstants(F);
    if (MayHaveInlined.contains(FileOf(F)) && !is_contained(Marked, &F))
      marks::LostMarks.set(F);
  }
}

bool replaceInWholeProgram(Module &M, FunctionAnalysisManager &Analyses) {
  bool UsesInterface = usesInterface(M);
  if (UsesInterface)
    distrustOptimisedFiles(M);
  bool AnyPostponed = false, AllPostponed = true;
  for (Function &F : M) {
    if (F.isDeclaration()) {
      if (F.getName().contains(Advice))
        F.setName(F.getName().split(Advice).first.str());
      continue;
    }
    AnyPostponed |= marks::Postponed.isOn(F);
    AllPostponed &= marks::Postponed.isOn(F);
    marks::Postponed.clear(F);
  }
  if (UsesInterface) {
    markAsLinked(M);
    replaceRequests(M, Analyses, /*Pristine=*/AllPostponed);
    // Those of the derivatives that were made before the link still test for NaN.
    for_each(M, simplifyMasks);
  }
  for (Function &F : M)
    if (marks::InlineLater.isOn(F) && !F.hasFnAttribute(Attribute::NoInline))
      F.addFnAttr(Attribute::AlwaysInline);
  return AnyPostponed || UsesInterface;
}

} // namespace kinase
