#include "Analysis/OwnStatics.h"

#include "Analysis/Reachability.h"
#include "Support/Functions.h"

#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace kinase {

/// Whether all that uses the variable runs only inside calls of `Subject`.
static bool isUsedOnlyUnder(const GlobalVariable &G, StringRef Subject) {
  SmallSetVector<const Constant *, 8> Names;
  Names.insert(&G);
  for (size_t Next = 0; Next < Names.size(); Next++) {
    const Constant &Name = *Names[Next];
    if (isa<GlobalValue>(Name) && !cast<GlobalValue>(Name).hasLocalLinkage())
      return false;
    for (const Use &U : Name.uses()) {
      const auto *I = dyn_cast<Instruction>(U.getUser());
      if (isa<ConstantExpr>(U.getUser())) {
        Names.insert(cast<Constant>(U.getUser()));
        continue;
      }
      if (!I || (isa<Function>(Name) && !(isa<CallBase>(I) && cast<CallBase>(I)->isCallee(&U))))
        return false;
      if (const Function &F = *I->getFunction();
          F.getName() != Subject && sourceSymbol(F) == F.getName())
        Names.insert(&F);
    }
  }
  return true;
}

BitVector findOwnStatics(const TypeAnalysis &Types) {
  const MemoryGraph &Graph = Types.graph();
  const Instance &Root = Types.tree().root();
  BitVector Own(Graph.nodeCount()), Others(Graph.nodeCount());
  for (auto [Global, A] : Types.globals())
    (isUsedOnlyUnder(*Global, sourceSymbol(Root.Code.F)) ? Own : Others).set(Graph.resolve(A).Node);
  if (Own.none())
    return Own;
  for (const Value *V : concat<Value *const>(Root.Code.Parameters, Root.Code.Results))
    if (Address A = V ? Types.of(Root, V).Target : Address())
      Others.set(A.Node);
  EdgeList Pointees;
  for (unsigned Id : seq(Graph.nodeCount())) {
    Graph.forEachPointee(Id, [&](unsigned Pointee) { Pointees.emplace_back(Id, Pointee); });
    if (Graph.resolve({Id}).Node == Id &&
        (Graph.node({Id}).Flags & (Visible | Escaped | Ruled | Borrowed)))
      Others.set(Id);
  }
  return reachable(std::move(Own), Pointees).reset(reachable(std::move(Others), Pointees));
}

} // namespace kinase
