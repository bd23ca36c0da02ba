#include "Analysis/Printers.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ModuleSlotTracker.h"

using namespace llvm;

namespace kinase {

static void printFacet(Facet F, LLVMContext &Context, raw_ostream &OS) {
  if (F == IntegerFacet || F == PointerFacet)
    OS << (F == IntegerFacet ? "integer" : "pointer");
  else
    OS << *typeOf(F, Context);
}

static void printTree(const MemoryGraph &Graph, Address A, SmallVectorImpl<unsigned> &Enclosing,
                      LLVMContext &Context, raw_ostream &OS) {
  if (const auto *Again = find(Enclosing, A.Node); Again != Enclosing.end()) {
    OS << "^" << Enclosing.end() - Again;
    return;
  }
  std::map<std::pair<int64_t, Facet>, std::pair<uint64_t, unsigned>> Entries;
  for (Facet F : AllFacets) {
    const Node::Table &T = Graph.node(A).table(F);
    for (const auto &[Offset, C] : T.Cells)
      Entries[{residue(Offset - A.Offset, T.Modulus), F}] = {T.Modulus, C.Id};
  }
  Enclosing.push_back(A.Node);
  ListSeparator Comma;
  OS << "{";
  for (const auto &[Place, Entry] : Entries) {
    OS << Comma << Place.first;
    if (Entry.first)
      OS << "+" << Entry.first << "n";
    printFacet(Place.second, Context, OS << ": ");
    if (Address Target = Place.second == PointerFacet ? Graph.slot(Entry.second).Target : Address())
      printTree(Graph, Target, Enclosing, Context, OS << " to ");
  }
  OS << "}";
  Enclosing.pop_back();
}

/// Calls `Print` for each argument and instruction, and shows what it prints beside the value.
static void printValues(const Function &F, raw_ostream &OS,
                        function_ref<void(const Value &, raw_ostream &)> Print) {
  ModuleSlotTracker Names(F.getParent());
  Names.incorporateFunction(F);
  auto Show = [&](const Value &V) {
    std::string Text;
    raw_string_ostream About(Text);
    Print(V, About);
    if (Text.empty())
      return;
    const auto *I = dyn_cast<Instruction>(&V);
    OS << "  ";
    if (V.getType()->isVoidTy())
      OS << (isa<CallBase>(I) ? readableName(*cast<CallBase>(I)->getCalledFunction()) : "store");
    else
      V.printAsOperand(OS, false, Names);
    if (I && I->getDebugLoc() && I->getDebugLoc().getLine())
      OS << " (line " << I->getDebugLoc().getLine() << ")";
    OS << ": " << Text << "\n";
  };
  for_each(F.args(), Show);
  for_each(instructions(F), Show);
}

void printTypes(const TypeAnalysis &Types, raw_ostream &OS) {
  for (const Instance &In : Types.tree().instances()) {
    OS << "types in " << inQuotes(In.Code.F);
    if (In.Id != 0)
      OS << ", called from " << inQuotes(In.Callers.front().In->Code.F);
    printValues(In.Code.F, OS << ":\n", [&](const Value &V, raw_ostream &About) {
      Slot S = Types.of(In, &V);
      SmallVector<unsigned> Enclosing;
      ListSeparator Or(" or ");
      for (Facet F : FloatFacets)
        if ((S.Holds & only(F)) && !In.Code.Bits.isTyped(&V))
          printFacet(F, V.getContext(), About << Or);
      if (S.Target)
        printTree(Types.graph(), S.Target, Enclosing, V.getContext(), About << Or);
    });
  }
}

void printActivity(const ProgramFacts &C, raw_ostream &OS) {
  SmallSetVector<const FunctionFacts *, 8> Reached;
  Reached.insert(C.Root);
  for (size_t Next = 0; Next < Reached.size(); Next++) {
    const FunctionFacts &Facts = *Reached[Next];
    OS << "activity in " << inQuotes(*Facts.F) << ":\n";
    printValues(*Facts.F, OS, [&](const Value &V, raw_ostream &About) {
      const ValueFacts &Known = Facts[&V];
      Type *Ty = V.getType();
      if (Ty->isFPOrFPVectorTy() || Ty->isPointerTy() || !(Known.Carried == Carrier()))
        About << Known.Carried << (Known.Overwritten ? ", overwritten" : "");
      if (!Known.Written.Runs.empty())
        interleaveComma(Known.Written.Runs, About << "writes ");
      if (Known.Callee && !Known.Callee->Rule)
        Reached.insert(Known.Callee);
    });
  }
}

void remarkMixedPointers(const FunctionFacts &Facts) {
  if (!wantsRemarks(Facts.F->getContext()))
    return;
  DenseSet<std::pair<const DIScope *, unsigned>> Lines;
  for (const Instruction &I : instructions(*Facts.F)) {
    bool Matters = Facts[&I].Carried.hasFloat() || !Facts[&I].Written.Runs.empty();
    auto IsMixed = [&](const Value *V) { return V && Facts[V].Carried.Pointer == Activity::Mixed; };
    const DILocation *Loc = I.getDebugLoc();
    if (Matters && (IsMixed(sourceOf(I)) || IsMixed(destinationOf(I))) &&
        (!Loc || Lines.insert({Loc->getScope()->getSubprogram(), Loc->getLine()}).second))
      remark(I, "Mixed",
             "this pointer is mixed: it may lead to active or to constant memory, so it is tested "
             "at run time");
  }
}

} // namespace kinase
