// The index of a loop that strides over the grid is below the loop's limit, and that tells which
// part of a shadow its sums reach. The reverse loop has no such test: it computes the index from
// its own counter. So the primal uses `kinase.below(index, limit)`, which is the index, and which
// the reverse sweep recomputes with the rest of the address.
#include "Loops/Summary.h"
#include "Target/Nvptx/Launch.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::nvptx {

static constexpr StringLiteral BelowPrefix = "kinase.below.";

bool isBelow(const Value &V) {
  return isa<CallInst>(V) &&
         cast<CallInst>(V).getCalledOperand()->getName().starts_with(BelowPrefix);
}

static void markIndex(PHINode &Index, const Loop &L, const DominatorTree &Dominators) {
  Value *Next = nextValue(Index, L), *Step = nullptr;
  if (!match(Next, m_c_Add(m_Specific(&Index), m_Value(Step))) || isa<Constant>(Step) ||
      !L.isLoopInvariant(Step) || any_of(Index.users(), [](User *U) { return isBelow(*U); }))
    return;
  Limits OnEntry =
      limitsAt(stripExtensions(startValue(Index, L)), L.getLoopPreheader(), Dominators);
  for (auto [Limit, IsStrict] : limitsOn(Next, L.getLoopLatch(), L.getHeader())) {
    if (!IsStrict || !L.isLoopInvariant(Limit) || !is_contained(OnEntry, std::pair(Limit, true)))
      continue;
    IRBuilder<> B(&*L.getHeader()->getFirstInsertionPt());
    CallInst *Below = callRuntime(B,
                                  BelowPrefix + Twine(Index.getType()->getIntegerBitWidth()) + "." +
                                      Twine(Limit->getType()->getIntegerBitWidth()),
                                  Index.getType(), {&Index, Limit});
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
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (isBelow(I)) {
      I.replaceAllUsesWith(I.getOperand(0));
      I.eraseFromParent();
    }
}

} // namespace kinase::nvptx
