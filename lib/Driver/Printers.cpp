#include "Driver/Printers.h"

#include "Analysis/Printers.h"
#include "Differentiate/Differentiate.h"
#include "Differentiate/Primal.h"
#include "Requests/Interface.h"
#include "Requests/Requests.h"
#include "Support/Compat.h"
#include "Support/Worklist.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace kinase {

/// Prints a function, and those that Kinase has added and that it leads to, also through a table.
static void printCode(Function &Root, Primal &P, raw_ostream &OS) {
  Worklist<const Value *> Reached(&Root);
  auto Follow = [&](const User &U) {
    insertAll(Reached, make_filter_range(U.operand_values(), IsaPred<Constant>));
  };
  for (const Value *V : Reached) {
    const auto *F = dyn_cast<Function>(V);
    if (!F) {
      Follow(*cast<Constant>(V));
      continue;
    }
    if (!F->isDeclaration() && P.context().hasAdded(*F))
      OS << *F << "\n";
    for_each(instructions(*F), Follow);
  }
}

struct Printer {
  StringLiteral Name;
  Stage After;
  void (*Print)(Function &Result, Primal &P, raw_ostream &OS);
};

static constexpr Printer Printers[] = {
    {"print<kinase-normal-form>", Stage::NormalForm, printCode},
    {"print<kinase-primal>", Stage::Analysis, printCode},
    {"print<kinase-types>", Stage::Analysis,
     [](Function &, Primal &P, raw_ostream &OS) { printTypes(P.activity().types(), OS); }},
    {"print<kinase-activity>", Stage::Analysis,
     [](Function &, Primal &P, raw_ostream &OS) { printActivity(P.facts(), OS); }},
    {"print<kinase-plan>", Stage::Plan,
     [](Function &Root, Primal &P, raw_ostream &OS) {
       printPlans(P.plans(), OS << "plan for " << inQuotes(Root) << ":\n");
     }},
    {"print<kinase-derivative>", Stage::Derivative, printCode},
};

const Printer *findPrinter(StringRef Name) {
  const Printer *Found = find_if(Printers, [&](const Printer &Each) { return Each.Name == Name; });
  return Found == std::end(Printers) ? nullptr : Found;
}

void runPrinter(const Printer &Chosen, const Module &M, FunctionAnalysisManager &Analyses) {
  auto Print = [&](Stage Done, Function &Result, Primal &P) {
    if (Done == Chosen.After)
      Chosen.Print(Result, P, errs());
  };
  std::unique_ptr<Module> Copy = CloneModule(M);
  if (any_of(*Copy, [](Function &F) { return !requestsIn(F).empty(); })) {
    replaceRequests(*Copy, Analyses, /*Pristine=*/false, Print);
  } else {
    ModuleContext Context = prepareModule(*Copy, Analyses, /*Pristine=*/false);
    Context.Inspect = Print;
    for (Function *F : SmallVector<Function *>(make_pointer_range(*Copy)))
      if (hasUsableBody(*F))
        consumeError(differentiate(*F, defaultConfig(*F, Context, Mode::Reverse)).takeError());
  }
  Analyses.clear();
}

} // namespace kinase
