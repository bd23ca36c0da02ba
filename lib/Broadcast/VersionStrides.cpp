// Versions an innermost loop on the strides that are either zero or not, so that it vectorises.
//
// There are 2^k cases for k such strides. Copies are made for the likely ones, as far as the size
// limit allows: first for no stride being zero, then for each one being the only zero, which is one
// operand broadcast along the row. One general copy serves the rest.
//
// The test goes outside the enclosing loops too if they hold no other loop, so that the nest has
// no join inside it.

#include "Broadcast/Surgery.h"

#include "Support/Compat.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {
namespace {

constexpr unsigned MaxSingleBroadcasts = 3;

/// An invariant that is zero after one outcome, and `Otherwise` after the other.
struct Stride {
  Value *Variable;
  Outcome IsZero;
  Value *Otherwise;
};

/// An outcome for each condition that a stride depends on.
using Case = SmallMapVector<Value *, bool, 4>;

} // namespace

static std::optional<Stride> matchStride(Value *V) {
  Value *Condition, *Otherwise;
  if (!V->getType()->isIntegerTy())
    return std::nullopt;
  if (match(V, m_Select(m_Value(Condition), m_Zero(), m_Value(Otherwise))))
    return Stride{V, {Condition, true}, Otherwise};
  if (match(V, m_Select(m_Value(Condition), m_Value(Otherwise), m_Zero())))
    return Stride{V, {Condition, false}, Otherwise};
  if (match(V, m_ZExt(m_ZExtOrSelf(m_Value(Condition)))) ||
      match(V, m_SExt(m_ZExt(m_Value(Condition)))))
    if (Condition->getType()->isIntegerTy(1))
      return Stride{V, {Condition, false}, ConstantInt::get(V->getType(), 1)};
  return std::nullopt;
}

/// The strides that scale or advance an index of one of the addresses in `L`.
static SmallVector<Stride, 4> findStrides(const Loop &L) {
  SmallSetVector<Value *, 8> Factors;
  for (Instruction *I : sliceOfAddresses(L)) {
    if (I->getOpcode() == Instruction::Mul)
      insertAll(Factors, I->operand_values());
    else if (auto *Phi = dyn_cast<PHINode>(I); Phi && Phi->getParent() == L.getHeader())
      if (auto *Next = dyn_cast<Instruction>(nextValue(*Phi, L)))
        if (Next->getOpcode() == Instruction::Add || isa<GetElementPtrInst>(Next))
          insertAll(Factors, Next->operand_values());
  }
  SmallVector<Stride, 4> Strides;
  for (Value *Factor : Factors)
    if (std::optional<Stride> S = matchStride(Factor); S && L.isLoopInvariant(Factor))
      Strides.push_back(*S);
  return Strides;
}

static SmallVector<Case, 4> chooseCases(ArrayRef<Stride> Strides, const Loop &L) {
  Case Dense;
  for (const Stride &S : Strides)
    Dense.try_emplace(S.IsZero.Condition, !S.IsZero.IsTrue);
  SmallVector<Case, 4> Cases{Dense};
  if (Dense.size() > 1 && Dense.size() <= MaxSingleBroadcasts && canVersion(L, Dense.size() + 1))
    for (auto [Condition, IsTrue] : Dense)
      Cases.emplace_back(Dense)[Condition] = !IsTrue;
  return Cases;
}

static Loop &chooseNest(Loop &L, ArrayRef<Stride> Strides, unsigned Copies) {
  Loop *Nest = &L;
  for (Loop *Around = L.getParentLoop();
       Around && Around->getSubLoops().size() == 1 &&
       all_of(Strides,
              [&](const Stride &S) { return Around->isLoopInvariant(S.IsZero.Condition); }) &&
       canVersion(*Around, Copies);
       Around = Around->getParentLoop())
    Nest = Around;
  return *Nest;
}

static Loop &innermostOf(Loop &Nest) {
  return Nest.isInnermost() ? Nest : innermostOf(*Nest.getSubLoops().front());
}

static void specialize(Loop &Nest, const Case &C, LoopAnalyses &A) {
  Loop &L = innermostOf(Nest);
  for (const Stride &S : findStrides(L)) {
    const auto *Known = C.find(S.IsZero.Condition);
    if (Known == C.end())
      continue;
    Value *Fixed = Known->second == S.IsZero.IsTrue ? Constant::getNullValue(S.Variable->getType())
                                                    : S.Otherwise;
    S.Variable->replaceUsesWithIf(
        Fixed, [&](Use &U) { return L.contains(cast<Instruction>(U.getUser())); });
  }
  forgetNest(Nest, A.SE);
}

static Value *emitTest(const Case &C, const Loop &Nest) {
  IndexBuilder B(Nest.getLoopPreheader());
  Value *Holds = B.getTrue();
  for (auto [Condition, IsTrue] : C)
    Holds = B.CreateAnd(B.createTest({B.CreateFreeze(Condition), IsTrue}), Holds);
  return Holds;
}

bool versionOnStrides(Loop &L, LoopAnalyses &A) {
  if (!L.isInnermost())
    return false;
  SmallVector<Stride, 4> Strides = findStrides(L);
  if (Strides.empty() || !canVersion(L))
    return false;
  SmallVector<Case, 4> Cases = chooseCases(Strides, L);

  Loop *Rest = &chooseNest(L, Strides, Cases.size());
  for (const Case &C : Cases) {
    Loop &Nest = *Rest;
    Rest = &versionLoop(Nest, emitTest(C, Nest), A);
    specialize(Nest, C, A);
  }
  // With one condition, only one case is left.
  if (Case &Other = Cases.front(); Other.size() == 1) {
    Other.front().second = !Other.front().second;
    specialize(*Rest, Other, A);
  }
  markAsFallback(innermostOf(*Rest));
  return true;
}

} // namespace kinase
