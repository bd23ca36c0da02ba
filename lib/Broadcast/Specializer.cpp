// Evaluation replaces the assumed tests by constants and simplifies the index arithmetic that uses
// them. That is enough where a carry is tested only after the one below it. But in
//
//   k1 = k + carry;  k' = k1 == m ? 0 : k1;
//
// "no carry" leaves `k == m ? 0 : k`. Such a comparison of a header phi with an invariant is
// decided by induction over the iterations: `k != m` holds of every `k'` that is `k1`, so it holds
// throughout if it holds of 0 and of the first `k`. Those two are the needs of the result.

#include "Broadcast/Specializer.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {
namespace {

constexpr unsigned MaxDepth = 64;
constexpr unsigned MaxInductionDepth = 8;

/// An attempt to show that `Phi Predicate Bound` holds at the start of every iteration.
struct Induction {
  const Loop &L;
  ScalarEvolution &SE;
  PHINode *Phi;
  ICmpInst::Predicate Predicate;
  Value *Bound;
  SmallVector<Comparison, 2> Needs = {};

  bool holdsOnEntry(Value *V) {
    const SCEV *LHS = SE.getSCEV(V), *RHS = SE.getSCEV(Bound);
    if (SE.isLoopEntryGuardedByCond(&L, Predicate, LHS, RHS))
      return true;
    Needs.push_back({Predicate, V, Bound});
    return !SE.isLoopEntryGuardedByCond(&L, ICmpInst::getInversePredicate(Predicate), LHS, RHS);
  }

  /// Whether it holds of `V` after the outcomes in `Path`.
  bool holdsOf(Value *V, SmallVector<Outcome, 4> Path) {
    V = skipCopies(V);
    if (V == Phi || any_of(Path, [&](Outcome O) {
          return isImpliedCondition(skipCopies(O.Condition), Predicate, V, Bound,
                                    SE.getDataLayout(), O.IsTrue) == true;
        }))
      return true;
    if (L.isLoopInvariant(V))
      return holdsOnEntry(V);
    auto *Select = dyn_cast<SelectInst>(V);
    if (!Select || Path.size() > MaxInductionDepth)
      return false;
    Path.push_back({Select->getCondition(), true});
    if (!holdsOf(Select->getTrueValue(), Path))
      return false;
    Path.back() = !Path.back();
    return holdsOf(Select->getFalseValue(), Path);
  }
};

} // namespace

struct Specializer::Evaluation {
  explicit Evaluation(ArrayRef<Outcome> Assumed) : Assumed(Assumed) {}

  ArrayRef<Outcome> Assumed;
  SmallDenseMap<Value *, Value *, 16> Values;
  SmallVector<Comparison, 2> Needs;
};

static bool isCertain(Outcome O) {
  return O.Condition == ConstantInt::getBool(O.Condition->getContext(), O.IsTrue);
}

bool Transition::alwaysExits() const { return isCertain(Exit); }
bool Transition::neverExits() const { return isCertain(!Exit); }

Specializer::Specializer(const Loop &L, LoopAnalyses &A)
    : L(L), A(A), Exit(*exitOutcome(*L.getLoopLatch(), L)) {}

Specializer::~Specializer() {
  for (Value *Draft : reverse(Drafts))
    if (Draft && Draft->use_empty())
      cast<Instruction>(Draft)->eraseFromParent();
}

Transition Specializer::specialize(ArrayRef<Outcome> Assumed) {
  Evaluation E(Assumed);
  Transition Result;
  Result.Exit = {evaluate(Exit.Condition, E), Exit.IsTrue};
  for (PHINode &Phi : L.getHeader()->phis())
    Result.Next.push_back(evaluate(nextValue(Phi, L), E));
  Result.Needs = std::move(E.Needs);
  return Result;
}

bool Specializer::exitDependsOn(Value *Test, ArrayRef<Outcome> Assumed) {
  Evaluation E(Assumed);
  E.Values[Test] = PoisonValue::get(Test->getType());
  return isa<PoisonValue>(evaluate(Exit.Condition, E)) && E.Needs.empty();
}

static Value *assumedValue(Instruction &I, ArrayRef<Outcome> Assumed) {
  for (Outcome O : Assumed)
    if (O.Condition == &I || (isa<ICmpInst>(I) && I.getType()->isIntegerTy()))
      if (std::optional<bool> Known =
              isImpliedCondition(O.Condition, &I, I.getDataLayout(), O.IsTrue))
        return ConstantInt::getBool(I.getContext(), *Known);
  return nullptr;
}

bool Specializer::isSettled(Instruction &Test, ArrayRef<Outcome> Assumed) {
  return assumedValue(Test, Assumed);
}

Value *Specializer::evaluate(Value *V, Evaluation &E, unsigned Depth) {
  V = skipCopies(V);
  auto *I = dyn_cast<Instruction>(V);
  if (!I || !L.contains(I))
    return V;
  if (Value *Known = E.Values.lookup(I))
    return Known;
  if (Value *Known = assumedValue(*I, E.Assumed))
    return E.Values[I] = Known;
  if (!isIndexArithmetic(*I) || Depth > MaxDepth)
    return I;

  SmallVector<Value *, 4> Operands;
  bool Changed = false;
  for (Value *Operand : I->operand_values()) {
    Operands.push_back(evaluate(Operand, E, Depth + 1));
    Changed |= Operands.back() != skipCopies(Operand);
  }
  Value *Result = Changed ? rebuild(*I, Operands, E) : I;
  return E.Values[I] = Result;
}

Value *Specializer::rebuild(Instruction &I, ArrayRef<Value *> Operands, Evaluation &E) {
  SimplifyQuery Query = SimplifyQuery(A.SE.getDataLayout()).getWithoutUndef();
  if (Value *Simpler = simplifyInstructionWithOperands(&I, Operands, Query))
    return Simpler;
  if (auto *Test = dyn_cast<ICmpInst>(&I))
    if (std::optional<bool> Known =
            proveAtHeader({Test->getPredicate(), Operands[0], Operands[1]}, E))
      return ConstantInt::getBool(I.getContext(), *Known);

  SmallVector<Value *, 4> Key(Operands);
  Key.push_back(&I);
  Instruction *&Draft = DraftOf[Key];
  if (!Draft) {
    Draft = I.clone();
    for (auto [Use, Operand] : zip_equal(Draft->operands(), Operands))
      Use = Operand;
    Draft->dropUBImplyingAttrsAndMetadata();
    Draft->insertBefore(L.getLoopLatch()->getTerminator()->getIterator());
    Drafts.push_back(Draft);
  }
  return Draft;
}

std::optional<bool> Specializer::proveAtHeader(Comparison Test, Evaluation &E) const {
  if (L.isLoopInvariant(Test.LHS))
    Test = {ICmpInst::getSwappedPredicate(Test.Predicate), Test.RHS, Test.LHS};
  auto *Phi = dyn_cast<PHINode>(Test.LHS);
  if (!Phi || Phi->getParent() != L.getHeader() || !L.isLoopInvariant(Test.RHS) ||
      !A.SE.isSCEVable(Phi->getType()))
    return std::nullopt;
  for (bool Result : {true, false}) {
    Induction Proof{L, A.SE, Phi,
                    Result ? Test.Predicate : ICmpInst::getInversePredicate(Test.Predicate),
                    Test.RHS};
    if (Proof.holdsOf(nextValue(*Phi, L), {!Exit}) && Proof.holdsOnEntry(startValue(*Phi, L))) {
      append_range(E.Needs, Proof.Needs);
      return Result;
    }
  }
  return std::nullopt;
}

} // namespace kinase
