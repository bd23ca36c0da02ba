// Turns a loop whose indices carry like the digits of an odometer into the nest that it stands for.
//
//   do {                                         do {
//     body(j, k);                                  j = 0;
//     carry = j + 1 == n;                  =>      do body(j, k);
//     j = carry ? 0 : j + 1, k += carry;           while (++j != n);
//   } while (k != m);                            } while (++k != m);
//
// One digit comes off at a time, the fastest first:
//
// 1. Take a header phi, and the tests that depend on it alone.
// 2. Look for outcomes of those tests under which the phi moves by an invariant step and the loop
//    goes on. That transition is the *step*.
// 3. Check that every way to miss those outcomes gives the same transition, the *carry*.
// 4. Keep the loop for the step, and wrap it in a new loop for the carry. If the carry always
//    exits, this was the last digit and no new loop is needed.
//
// Both transitions come from partial evaluation, so nothing is assumed about bases, directions or
// what else the loop carries, and the body is not copied.
//
// A loop may instead be ended by a flat counter, which can run out in the middle of a row. It is
// split under the entry condition that its trip count is a multiple of the digit's period.

#include "Broadcast/ExitCount.h"
#include "Broadcast/Specializer.h"
#include "Broadcast/Surgery.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {
namespace {

constexpr unsigned MaxDigits = 16;
constexpr unsigned MaxTestsPerDigit = 4;
/// Each candidate costs an evaluation of all header phis.
constexpr unsigned MaxCandidates = 24;

/// For a loop that a flat counter ends: the last iteration of a row, and of the loop.
struct FlatCount {
  ExitCount LastOfRow;
  const SCEV *LastOfLoop;
};

struct Digit {
  /// The outcomes that select the step, in the order in which to test them.
  SmallVector<Outcome, 4> Stay;
  /// The tests that may be poison where the original loop did not branch on poison.
  SmallPtrSet<Value *, 4> NeedsFreeze;
  Transition Step;
  std::optional<Transition> Carry;
  std::optional<FlatCount> Flat;

  auto needs() const { return concat<const Comparison>(Step.Needs, Carry->Needs); }
  bool needsVersioning() const { return Flat || !Step.Needs.empty() || !Carry->Needs.empty(); }
};

/// Steps 1 to 3 for one header phi.
class DigitFinder {
public:
  DigitFinder(PHINode &Phi, unsigned Position, const Loop &L, Specializer &S, LoopAnalyses &A)
      : Phi(Phi), Position(Position), L(L), S(S), A(A) {}

  std::optional<Digit> find();

private:
  bool isOwnTest(Instruction &I) const;
  std::optional<Digit> extend(const Digit &Partial);
  std::optional<Digit> complete(Digit D) const;
  std::optional<FlatCount> countRows(const Digit &D, const SCEV *Stride) const;

  PHINode &Phi;
  unsigned Position;
  const Loop &L;
  Specializer &S;
  LoopAnalyses &A;
  SmallVector<Instruction *, 4> Tests;
};

} // namespace

/// Whether `I` is an elementary test that depends on the phi and on nothing else that varies.
bool DigitFinder::isOwnTest(Instruction &I) const {
  Value *Test = skipFreeze(&I);
  if (!isa<ICmpInst, ExtractValueInst>(Test) || !Test->getType()->isIntegerTy(1))
    return false;
  Slice Inputs = sliceOf(Test, L);
  return Inputs.contains(&Phi) && all_of(drop_begin(Inputs), [&](Instruction *Input) {
           return Input == &Phi || (isIndexArithmetic(*Input) && !Input->getType()->isIntegerTy(1));
         });
}

std::optional<Digit> DigitFinder::find() {
  Value *Exit = exitOutcome(*L.getLoopLatch(), L)->Condition;
  for (Instruction *I : sliceOf({Exit, nextValue(Phi, L)}, L))
    if (isOwnTest(*I))
      Tests.push_back(I);
  return Tests.size() <= 2 * MaxTestsPerDigit ? extend(Digit()) : std::nullopt;
}

static bool haveSameEffect(const Transition &X, const Transition &Y) {
  return X.Exit.Condition == Y.Exit.Condition && (X.alwaysExits() || X.Next == Y.Next);
}

/// Adds the outcome of one more test to `Partial`, and so on until it is a digit.
std::optional<Digit> DigitFinder::extend(const Digit &Partial) {
  auto Open = to_vector(make_filter_range(
      Tests, [&](Instruction *T) { return !Specializer::isSettled(*T, Partial.Stay); }));
  if (Open.empty() || Partial.Stay.size() == MaxTestsPerDigit)
    return std::nullopt;
  auto *Decisive = find_if(Open, [&](Value *T) { return S.exitDependsOn(T, Partial.Stay); });
  Value *Test = Decisive != Open.end() ? *Decisive : Open.front();

  for (bool Stays : {true, false}) {
    Digit D = Partial;
    D.Stay.push_back({Test, !Stays});
    Transition Carry = S.specialize(D.Stay);
    if (D.Carry && !haveSameEffect(*D.Carry, Carry))
      continue;
    if (D.Carry)
      append_range(Carry.Needs, D.Carry->Needs);
    D.Carry = std::move(Carry);
    D.Stay.back().IsTrue = Stays;
    D.Step = S.specialize(D.Stay);
    if (Decisive == Open.end() && !isGuaranteedNotToBeUndefOrPoison(Test))
      D.NeedsFreeze.insert(Test);
    if (std::optional<Digit> Whole = complete(D))
      return Whole;
    if (std::optional<Digit> Whole = D.Step.alwaysExits() ? std::nullopt : extend(D))
      return Whole;
  }
  return std::nullopt;
}

std::optional<Digit> DigitFinder::complete(Digit D) const {
  const SCEV *Stride = A.SE.getMinusSCEV(A.SE.getSCEV(D.Step.Next[Position]), A.SE.getSCEV(&Phi));
  if (!isKnownOnEntry(Stride, L, A.SE) || Stride->isZero())
    return std::nullopt;
  // A phi that is affine already can only be the last digit.
  if (!D.Carry->alwaysExits() && recurrenceOf(&Phi, L, A.SE))
    return std::nullopt;
  if (!D.Step.neverExits() && !(D.Flat = countRows(D, Stride)))
    return std::nullopt;
  if (D.needsVersioning() && !canVersion(L))
    return std::nullopt;
  return D;
}

std::optional<FlatCount> DigitFinder::countRows(const Digit &D, const SCEV *Stride) const {
  const SCEV *Start = A.SE.getSCEV(startValue(Phi, L));
  const SCEV *Last = A.SE.getExitCount(&L, L.getLoopLatch());
  if (D.Carry->alwaysExits() || A.SE.getSCEV(D.Carry->Next[Position]) != Start ||
      !isKnownOnEntry(Last, L, A.SE) || A.SE.getTypeSizeInBits(Last->getType()) > 64)
    return std::nullopt;
  ValueToSCEVMapTy FirstRow;
  FirstRow[&Phi] = A.SE.getAddRecExpr(Start, Stride, &L, SCEV::FlagAnyWrap);
  ExitCount Row(L, A);
  if (!all_of(D.Stay, [&](Outcome O) { return Row.addComparison(!O, FirstRow); }))
    return std::nullopt;
  return FlatCount{Row, Last};
}

/// Whether taking off `D` simplifies a loop that this pass has not made. A last digit does if it
/// settles a next value, or if the exit test also looks at something that makes no difference.
static bool isWorthwhile(const Digit &D, const Loop &L) {
  if (!D.Carry->alwaysExits())
    return true;
  for (auto [Phi, Next] : zip_equal(L.getHeader()->phis(), D.Step.Next))
    if (Phi.getType()->isIntOrPtrTy() && skipCopies(nextValue(Phi, L)) != Next)
      return true;
  Slice Exit = sliceOf(exitOutcome(*L.getLoopLatch(), L)->Condition, L);
  return size_t(count_if(Exit, [](Instruction *I) { return I->getType()->isIntegerTy(1); })) >=
         2 * D.Stay.size() + D.NeedsFreeze.size();
}

static std::optional<Digit> findDigit(const Loop &L, bool IsRest, Specializer &S, LoopAnalyses &A) {
  for (auto [Position, Phi] : enumerate(L.getHeader()->phis()))
    if (Position < MaxCandidates && A.SE.isSCEVable(Phi.getType()))
      if (std::optional<Digit> D = DigitFinder(Phi, Position, L, S, A).find())
        if (IsRest || isWorthwhile(*D, L))
          return D;
  return std::nullopt;
}

/// Versions `L` on what `D` needs. Returns the number of the last row if the loop is flat.
static Value *versionFor(const Digit &D, Loop &L, LoopAnalyses &A) {
  IndexBuilder B(L.getLoopPreheader());
  Value *Holds = B.getTrue(), *LastRow = nullptr;
  auto Frozen = [&](Value *V) { return expandFrozen(A.SE.getSCEV(V), L, A); };
  for (const Comparison &Need : D.needs()) {
    Value *LHS = Frozen(Need.LHS), *RHS = Frozen(Need.RHS);
    Holds = B.CreateAnd(B.CreateICmp(Need.Predicate, LHS, RHS), Holds);
  }
  if (D.Flat) {
    Value *LastOfRow = D.Flat->LastOfRow.expand();
    Value *Last = B.CreateZExt(expandFrozen(D.Flat->LastOfLoop, L, A), B.getInt64Ty());
    // If the digit never carries, a period of 1 makes the test below fail.
    Value *Period = B.CreateBinaryIntrinsic(Intrinsic::umax, B.CreateAdd(LastOfRow, B.getInt64(1)),
                                            B.getInt64(1));
    Holds = B.CreateAnd(B.CreateICmpEQ(B.CreateURem(Last, Period), LastOfRow), Holds);
    LastRow = B.CreateUDiv(Last, Period, "last.row");
  }
  markAsFallback(versionLoop(L, Holds, A));
  return LastRow;
}

static Outcome emitEndOfRow(const Digit &D, const Loop &L) {
  IndexBuilder B(L.getLoopLatch());
  Value *Stays = B.getTrue();
  for (Outcome O : D.Stay) {
    Value *Test = B.createTest(O);
    Stays = B.CreateLogicalAnd(Stays,
                               D.NeedsFreeze.contains(O.Condition) ? B.CreateFreeze(Test) : Test);
  }
  return {Stays, false};
}

/// Step 4. Returns the loop that holds the remaining digits, if any.
static Loop *takeOff(const Digit &D, Loop &L, LoopAnalyses &A) {
  Value *LastRow = D.needsVersioning() ? versionFor(D, L, A) : nullptr;
  auto Carried = map_to_vector(D.Carry->Next, [&](Value *V) { return frozenIfAny(V, L, A.DT); });
  Loop *Rest = D.Carry->alwaysExits() ? nullptr : &wrapInLoop(L, Carried, A);
  if (LastRow)
    setCountedExit(*Rest->getLoopLatch(), *Rest, LastRow);
  else if (Rest)
    setExit(*Rest->getLoopLatch(), *Rest, D.Carry->Exit);

  for (auto [Phi, Next] : zip_equal(L.getHeader()->phis(), D.Step.Next))
    Phi.setIncomingValueForBlock(L.getLoopLatch(), Next);
  setExit(*L.getLoopLatch(), L, emitEndOfRow(D, L));
  return Rest;
}

bool splitOdometer(Loop &L, LoopAnalyses &A) {
  if (!exitOutcome(*L.getLoopLatch(), L) || isRegular(L, A.SE))
    return false;
  unsigned Digits = 0;
  for (Loop *Rest = &L; Rest && Digits != MaxDigits; ++Digits) {
    Loop &Current = *Rest;
    Specializer S(Current, A);
    std::optional<Digit> D = findDigit(Current, /*IsRest=*/Digits != 0, S, A);
    if (!D)
      break;
    Rest = takeOff(*D, Current, A);
    tidyNest(Rest ? *Rest : Current, A);
  }
  return Digits != 0;
}

} // namespace kinase
