// Recovers a nest from a flat counter that is taken apart by division and remainder.
//
//   for (t = 0; t < total; t++)                for (k = 0; k < total / (n * m); k++)
//     body(t % n, t / n % m, t / (n * m));  =>   for (j = 0; j < m; j++)
//                                                  for (i = 0; i < n; i++) body(i, j, k);
//
// The divisions read the counter as a number in a mixed radix. Every value that they give is a
// *field*: the digits from one place value up to another, `t % High / Low`. Dividing a field, or
// taking its remainder, cuts it in two at a new place.
//
// 1. Follow the fields through the loop, and keep the places in ascending order.
// 2. Version the loop on what makes them a radix: the divisors are positive, nothing overflows,
//    each place divides the next, and the last divides the trip count. The order of step 1 is thus
//    only a guess, which this test confirms. The original loop, countable too, serves the rest.
// 3. Give each digit a loop, and rebuild each field from the new counters.

#include "Broadcast/Surgery.h"

#include "llvm/ADT/UniqueVector.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/IR/PatternMatch.h"

#include <map>
#include <set>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {
namespace {

constexpr unsigned MaxPlaces = 10;
/// A loop over fewer iterations costs more than a division by a constant.
constexpr unsigned MinConstantRow = 4;

/// Stands for a place value. Each unknown factor counts as a prime of its own, so these numbers
/// divide each other as the products do. The highest place is the trip count.
using Place = uint64_t;
constexpr Place Units = 1, Whole = UINT64_MAX;

struct Field {
  Place Low, High;
};

/// The place `At` is the place `Low` times `Divisor`.
struct Cut {
  Place Low, At;
  const SCEV *Divisor;
};

/// Step 1.
class Radix {
public:
  Radix(Loop &L, LoopAnalyses &A);

  unsigned rank(Place P) const { return std::distance(Places.begin(), Places.find(P)); }
  bool countsDown() const { return !Counter->getOperand(1)->isOne(); }

  std::set<Place> Places = {Units, Whole};
  SmallVector<Cut, 4> Cuts;
  MapVector<Instruction *, Field> Fields;
  /// The counter that is taken apart: from 0 up, or down to 0.
  const SCEVAddRecExpr *Counter = nullptr;
  /// The width of the narrowest type that a field passes through.
  unsigned Width = 64;

private:
  std::optional<Field> fieldOf(Value *V);
  Place guess(const SCEV *S);
  void cut(Instruction &I, Value *Dividend, Value *Divisor, bool IsRemainder);

  const Loop &L;
  ScalarEvolution &SE;
  UniqueVector<const SCEV *> Factors;
};

} // namespace

std::optional<Field> Radix::fieldOf(Value *V) {
  unsigned Bits = V->getType()->getIntegerBitWidth();
  if (Bits > 64)
    return std::nullopt;
  std::optional<Field> Found;
  const SCEVAddRecExpr *Rec = recurrenceOf(V, L, SE);
  if (auto *Known = Fields.find(dyn_cast<Instruction>(V)); Known != Fields.end()) {
    Found = Known->second;
  } else if (Rec && (Rec->getOperand(1)->isOne() ? Rec->getStart()->isZero()
                                                 : Rec->getOperand(1)->isAllOnesValue())) {
    if (!Counter && isKnownOnEntry(Rec->getStart(), L, SE))
      Counter = Rec;
    if (Counter == Rec || (Counter && !countsDown() && Rec->getOperand(1)->isOne()))
      Found = Field{Units, Whole};
  } else if (isa<TruncInst, ZExtInst, SExtInst, FreezeInst>(V)) {
    Found = fieldOf(cast<Instruction>(V)->getOperand(0));
  }
  if (Found)
    Width = std::min(Width, Bits);
  return Found;
}

Place Radix::guess(const SCEV *S) {
  static constexpr Place Primes[] = {101, 103, 107, 109, 113, 127, 131, 137, 139, 149, 151, 157};
  if (const auto *Known = dyn_cast<SCEVConstant>(S))
    return Known->getAPInt().getLimitedValue();
  if (!isa<SCEVMulExpr, SCEVIntegralCastExpr>(S))
    return Primes[Factors.insert(S) % std::size(Primes)];
  Place Product = 1;
  for (const SCEV *Factor : S->operands())
    Product = SaturatingMultiply(Product, guess(Factor));
  return Product;
}

/// Makes `I` a field, if it cuts one at a place that fits in with the others.
void Radix::cut(Instruction &I, Value *Dividend, Value *Divisor, bool IsRemainder) {
  const SCEV *By = SE.getSCEV(Divisor);
  std::optional<Field> F = isKnownOnEntry(By, L, SE) ? fieldOf(Dividend) : std::nullopt;
  if (!F)
    return;
  Place At = SaturatingMultiply(F->Low, guess(By));
  auto Fits = [&](Place Other) { return Other == Whole || At % Other == 0 || Other % At == 0; };
  if (At < MinConstantRow || At <= F->Low || At >= F->High || !all_of(Places, Fits) ||
      Places.size() - Places.count(At) == MaxPlaces)
    return;
  Places.insert(At);
  Cuts.push_back({F->Low, At, By});
  Fields[&I] = IsRemainder ? Field{F->Low, At} : Field{At, F->High};
}

Radix::Radix(Loop &L, LoopAnalyses &A) : L(L), SE(A.SE) {
  LoopBlocksRPO Blocks(&L);
  Blocks.perform(&A.LI);
  for (BasicBlock *BB : Blocks)
    for (Instruction &I : *BB) {
      Value *X, *Y;
      if (!I.getType()->isIntegerTy())
        continue;
      if (match(&I, m_IDiv(m_Value(X), m_Value(Y))))
        cut(I, X, Y, /*IsRemainder=*/false);
      else if (match(&I, m_IRem(m_Value(X), m_Value(Y))) ||
               match(&I,
                     m_Sub(m_Value(X), m_c_Mul(m_IDiv(m_Deferred(X), m_Value(Y)), m_Deferred(Y)))))
        cut(I, X, Y, /*IsRemainder=*/true);
    }
}

/// Step 2. Returns the extent of each digit, the fastest first.
static SmallVector<Value *, 4> versionOnRadix(const Radix &R, const SCEV *LastIteration, Loop &L,
                                              LoopAnalyses &A) {
  IndexBuilder B(L.getLoopPreheader());
  Value *Holds = B.getTrue();
  auto Require = [&](Value *Condition) { Holds = B.CreateAnd(Condition, Holds); };
  auto Widen = [&](const SCEV *S) { return B.CreateZExt(expandFrozen(S, L, A), B.getInt64Ty()); };

  Value *Last = Widen(LastIteration);
  Require(B.CreateICmpULT(Last, B.getInt64(maxIntN(R.Width))));
  if (R.countsDown())
    Require(B.CreateICmpEQ(Widen(R.Counter->getStart()), Last));

  std::map<Place, Value *> Places = {{Units, B.getInt64(1)},
                                     {Whole, B.CreateAdd(Last, B.getInt64(1))}};
  for (const Cut &C : R.Cuts)
    if (!Places[C.At])
      Places[C.At] = B.CreateMul(Places[C.Low], Widen(C.Divisor));

  // With all places between 1 and the trip count, exact quotients rule out overflow, and divisors
  // that are zero or negative.
  auto Quotient = [&](Place High, Place Low) {
    Value *Divisor = B.CreateBinaryIntrinsic(Intrinsic::umax, Places[Low], B.getInt64(1));
    return std::pair(B.CreateUDiv(Places[High], Divisor), B.CreateURem(Places[High], Divisor));
  };
  SmallVector<Value *, 4> Extents;
  for (auto [Low, High] : zip(R.Places, drop_begin(R.Places))) {
    auto [Extent, Rest] = Quotient(High, Low);
    Require(B.CreateIsNotNull(Extent));
    Require(B.CreateIsNull(Rest));
    Extents.push_back(Extent);
  }
  for (const Cut &C : R.Cuts) {
    Value *Divisor = Widen(C.Divisor);
    Require(B.CreateICmpEQ(Quotient(C.At, C.Low).first, Divisor));
  }
  markAsFallback(versionLoop(L, Holds, A));
  return Extents;
}

/// Step 3. Returns the outermost loop.
static Loop &buildNest(const Radix &R, ArrayRef<Value *> Extents, Loop &L, LoopAnalyses &A) {
  SmallVector<Value *, 8> Carried;
  for (PHINode &Phi : L.getHeader()->phis())
    Carried.push_back(nextValue(Phi, L));
  BasicBlock *Entry = L.getLoopPreheader();
  SmallVector<Loop *, 4> Nest{&L};
  while (Nest.size() != Extents.size())
    Nest.push_back(&wrapInLoop(*Nest.back(), Carried, A));

  SmallVector<Value *, 4> Digits;
  for (auto [Level, Extent] : zip_equal(Nest, Extents)) {
    Value *Last = IndexBuilder(Entry).CreateSub(Extent, ConstantInt::get(Extent->getType(), 1));
    Value *Counter = setCountedExit(*Level->getLoopLatch(), *Level, Last);
    IRBuilder<> B(Level->getHeader(), Level->getHeader()->getFirstInsertionPt());
    Digits.push_back(R.countsDown() ? B.CreateNSWSub(Last, Counter) : Counter);
  }
  for (auto [I, F] : R.Fields) {
    IRBuilder<> B(I);
    unsigned Rank = R.rank(F.High) - 1;
    Value *Sum = Digits[Rank];
    while (Rank-- != R.rank(F.Low))
      Sum = B.CreateNSWAdd(B.CreateNSWMul(Sum, Extents[Rank]), Digits[Rank]);
    I->replaceAllUsesWith(B.CreateTrunc(Sum, I->getType(), "", /*IsNUW=*/true, /*IsNSW=*/true));
  }
  return *Nest.back();
}

bool splitFlatCounter(Loop &L, LoopAnalyses &A) {
  auto Divides = [](BasicBlock *BB) {
    return any_of(*BB, [](Instruction &I) { return I.isIntDivRem(); });
  };
  if (none_of(L.blocks(), Divides) || !canVersion(L))
    return false;
  LoopSummary Summary(L, A.SE);
  if (!Summary.isCounted() || A.SE.getTypeSizeInBits(Summary.Last->getType()) > 64)
    return false;
  Radix R(L, A);
  if (none_of(sliceOfAddresses(L), [&](Instruction *I) { return R.Fields.contains(I); }))
    return false;
  tidyNest(buildNest(R, versionOnRadix(R, Summary.Last, L, A), L, A), A);
  return true;
}

} // namespace kinase
