// The index of a loop that strides over the grid is below the loop's limit, and that tells which
// part of a shadow its sums reach. The reverse loop has no such test: it computes the index from
// its own counter. So the primal uses `kinase.below(index, limit)`, which is the index, and which
// the reverse sweep recomputes with the rest of the address.
#include "Loops/Summary.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::nvptx {

static constexpr StringLiteral BelowPrefix = "kinase.below.";

bool isBelow(const Value &V) { return calledSymbol(V).starts_with(BelowPrefix); }

static void markIndex(PHINode &Index, const Loop &L, const DominatorTree &Dominators) {
  Value *Next = nextValue(Index, L), *Step = nullptr;
  if (!match(Next, m_c_Add(m_Specific(&Index), m_Value(Step))) ||
      (match(Step, m_One()) && isa<Constant>(startValue(Index, L))) || !L.isLoopInvariant(Step) ||
      any_of(Index.users(), [](User *U) { return isBelow(*U); }))
    return;
  Limits OnEntry =
      limitsAt(stripExtensions(startValue(Index, L)), L.getLoopPreheader(), Dominators);
  for (auto [Limit, IsStrict] : limitsOn(Next, L.getLoopLatch(), L.getHeader())) {
    if (!IsStrict || !L.isLoopInvariant(Limit) || !is_contained(OnEntry, std::pair(Limit, true)))
      continue;
    IRBuilder<> B(&*L.getHeader()->getFirstInsertionPt());
    std::string Name = formatv("{0}{1}.{2}", BelowPrefix, *Index.getType(), *Limit->getType());
    CallInst *Below = callRoutine(B, Name, Index.getType(), {&Index, Limit});
    Function &Callee = *Below->getCalledFunction();
    Callee.setDoesNotAccessMemory();
    Callee.setDoesNotThrow();
    Callee.setWillReturn();
    Callee.setSpeculatable();
    Index.replaceUsesWithIf(Below,
                            [&](Use &U) { return U.getUser() != Below && U.getUser() != Next; });
    return;
  }
}

void markStridingIndices(Function &F) {
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  for (const Loop *L : Loops.getLoopsInPreorder())
    for (PHINode &Phi : L->getHeader()->phis())
      if (L->isLoopSimplifyForm())
        markIndex(Phi, *L, Dominators);
}

void unmarkStridingIndices(Function &F) {
  for (CallBase *Below : callsIn(F, isBelow))
    eraseCall(*Below, Below->getArgOperand(0));
}

} // namespace kinase::nvptx
