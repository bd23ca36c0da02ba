// Recomputes a test that redundancy elimination has carried from one iteration to the next.
//
//   last = phi(j0 == n, j' == n), j = phi(j0, j')   =>   last = j == n
//
// The comparison costs nothing, and the phi hides the carry of an odometer.

#include "Broadcast/Indices.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

/// Whether `Test` is `X Predicate Y`.
static bool compares(Value *Test, ICmpInst::Predicate Predicate, Value *X, Value *Y,
                     const DataLayout &DL) {
  CmpPredicate Found;
  if (match(Test, m_c_ICmp(Found, m_Specific(X), m_Specific(Y))))
    return Found == Predicate;
  return Test == simplifyICmpInst(Predicate, X, Y, SimplifyQuery(DL).getWithoutUndef());
}

/// A comparison of another header phi that always equals `Carried`, or null.
static Value *recompute(PHINode &Carried, const Loop &L) {
  BasicBlock *Header = L.getHeader();
  if (!isa<ICmpInst>(nextValue(Carried, L)))
    return nullptr;
  for (PHINode &Index : Header->phis()) {
    CmpPredicate Predicate;
    Value *Bound;
    if (match(nextValue(Carried, L),
              m_c_ICmp(Predicate, m_Specific(nextValue(Index, L)), m_Value(Bound))) &&
        L.isLoopInvariant(Bound) &&
        compares(startValue(Carried, L), Predicate, startValue(Index, L), Bound,
                 Header->getDataLayout()))
      return IRBuilder<>(Header, Header->getFirstInsertionPt())
          .CreateICmp(Predicate, &Index, Bound);
  }
  return nullptr;
}

bool recomputeTests(Loop &L, LoopAnalyses &A) {
  bool Changed = false;
  for (PHINode &Carried : L.getHeader()->phis())
    if (Value *Test = recompute(Carried, L)) {
      A.SE.forgetValue(&Carried);
      Carried.replaceAllUsesWith(Test);
      Changed = true;
    }
  return Changed;
}

} // namespace kinase
