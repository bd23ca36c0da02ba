#include "Analysis/ThreadUse.h"

#include "NormalForm/PrivateCopy.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Calls.h"
#include "Support/Marks.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static bool belongsToTask(StringRef Symbol) {
  return Symbol.contains("13__future_base") || Symbol.contains("NSt6thread11_State_impl") ||
         (Symbol.contains("NSt3__1") && Symbol.contains("_assoc_"));
}

namespace {
/// Finds the code that may run, as the tables and the pointers that lead to it come to light.
struct TypeSearch {
  void visit(const Instruction &I);
  void name(const Constant &C);

  Worklist<const Function *> Reached;
  SmallPtrSet<const Constant *, 32> Named;
  /// By symbol: the guesses at a function that has not been named yet.
  StringMap<SmallVector<const CallBase *, 2>> Waiting;
  bool MakesFutures = false;
};
} // namespace

void TypeSearch::name(const Constant &C) {
  bool IsTable = C.getName().starts_with("_ZTV");
  MakesFutures |= IsTable && belongsToTask(C.getName());
  if (isa<ConstantData>(C) || (isa<GlobalVariable>(C) && !IsTable) || !Named.insert(&C).second)
    return;
  if (!isa<Function>(C)) {
    for (const Value *Part : C.operands())
      if (isa<Constant>(Part))
        name(*cast<Constant>(Part));
    return;
  }
  for (const CallBase *Guess : Waiting.lookup(C.getName()))
    Reached.insert(Guess->getCalledFunction());
  Waiting.erase(C.getName());
}

void TypeSearch::visit(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  const Function *Callee = calledFunction(I);
  // A guess is made by comparing with the function.
  for (const Value *Operand : I.operands())
    if (isa<Constant>(Operand) && Operand != Callee && !isa<ICmpInst>(I))
      name(*cast<Constant>(Operand));
  if (!Callee || !isPrivateCopy(*Callee))
    return;
  StringRef Symbol = originalSymbol(*Callee);
  if (marks::Guess.isOn(*Call) && belongsToTask(Symbol) &&
      !Named.contains(Callee->getParent()->getFunction(Symbol)))
    Waiting[Symbol].push_back(Call);
  else
    Reached.insert(Callee);
}

ThreadUse::ThreadUse(const Function &Root) {
  auto IsOfTask = [](const GlobalVariable &G) { return belongsToTask(G.getName()); };
  if (!startsThreads(*Root.getParent()) && none_of(Root.getParent()->globals(), IsOfTask))
    return;
  TypeSearch Search;
  Search.Reached.insert(&Root);
  for (const Function *F : Search.Reached)
    for (const Instruction &I : instructions(*F)) {
      Search.visit(I);
      Spawns |= isSpawn(I);
    }
  MakesFutures = Search.MakesFutures;
  for (const auto &Guesses : Search.Waiting)
    Unreached.insert(Guesses.second.begin(), Guesses.second.end());
}

bool ThreadUse::meetsStranger(const Instruction &I) const {
  const ThreadRoutine *Known = Spawns ? nullptr : findThreadRoutine(I);
  if (!Known || Known->Does == ThreadRoutine::None)
    return Unreached.contains(&I);
  if (Known->IsForFuture)
    return !MakesFutures;
  // To wake another thread brings nothing back, unless it is to fill a future.
  return Known->Does != ThreadRoutine::Wakes || MakesFutures;
}

} // namespace kinase
