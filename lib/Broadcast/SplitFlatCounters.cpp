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

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/IR/PatternMatch.h"

#include <set>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {
namespace {

constexpr unsigned MaxPlaces = 10;
/// A loop over fewer iterations costs more than a division by a constant.
constexpr unsigned MinConstantRow = 4;

/// A product without regard to the widths of its factors, to guess which place divides which.
struct Product {
  uint64_t Constant = 1;
  std::multiset<const SCEV *> Factors;

  void multiply(const SCEV *S) {
    if (const auto *C = dyn_cast<SCEVConstant>(S))
      Constant *= C->getAPInt().getLimitedValue();
    else if (isa<SCEVMulExpr, SCEVIntegralCastExpr>(S))
      for (const SCEV *Operand : S->operands())
        multiply(Operand);
    else
      Factors.insert(S);
  }

  bool divides(const Product &Other) const {
    return Constant != 0 && Other.Constant % Constant == 0 &&
           std::includes(Other.Factors.begin(), Other.Factors.end(), Factors.begin(),
                         Factors.end());
  }
};

/// Places are numbered as they are found, after these two: 1, and the trip count.
enum : unsigned { Units, Whole };

struct Field {
  unsigned Low, High;
};

/// The place `At` is the place `Low` times `Divisor`.
struct Cut {
  unsigned Low, At;
  const SCEV *Divisor;
};

struct Radix {
  SmallVector<Product, 4> Places{2};
  SmallVector<unsigned, 4> Ascending{Units, Whole};
  SmallVector<Cut, 4> Cuts;
  MapVector<Instruction *, Field> Fields;
  /// The counter that is taken apart: from 0 up, or down to 0.
  const SCEVAddRecExpr *Counter = nullptr;
  /// The width of the narrowest type that a field passes through.
  unsigned Width = 64;

  unsigned rank(unsigned Place) const { return find(Ascending, Place) - Ascending.begin(); }
  bool countsDown() const { return !Counter->getOperand(1)->isOne(); }
};

/// Step 1.
class RadixFinder {
public:
  RadixFinder(Loop &L, LoopAnalyses &A) : L(L), A(A) {}

  Radix find() &&;

private:
  std::optional<Field> fieldOf(Value *V);
  std::optional<unsigned> cut(Field F, const SCEV *Divisor);
  void visitDivision(Instruction &I, Value *Dividend, Value *Divisor, bool IsRemainder);

  Loop &L;
  LoopAnalyses &A;
  Radix R;
};

} // namespace

std::optional<Field> RadixFinder::fieldOf(Value *V) {
  unsigned Width = V->getType()->getIntegerBitWidth();
  if (Width > 64)
    return std::nullopt;
  std::optional<Field> Found;
  const SCEVAddRecExpr *Rec = recurrenceOf(V, L, A.SE);
  if (auto *Known = R.Fields.find(dyn_cast<Instruction>(V)); Known != R.Fields.end()) {
    Found = Known->second;
  } else if (Rec && (Rec->getOperand(1)->isOne() ? Rec->getStart()->isZero()
                                                 : Rec->getOperand(1)->isAllOnesValue())) {
    if (!R.Counter && isKnownOnEntry(Rec->getStart(), L, A.SE))
      R.Counter = Rec;
    if (R.Counter == Rec || (R.Counter && !R.countsDown() && Rec->getOperand(1)->isOne()))
      Found = Field{Units, Whole};
  } else if (isa<TruncInst, ZExtInst, SExtInst, FreezeInst>(V)) {
    Found = fieldOf(cast<Instruction>(V)->getOperand(0));
  }
  if (Found)
    R.Width = std::min(R.Width, Width);
  return Found;
}

/// The place at which `Divisor` cuts `F`, if it fits in with the others.
std::optional<unsigned> RadixFinder::cut(Field F, const SCEV *Divisor) {
  Product Place = R.Places[F.Low];
  Place.multiply(Divisor);
  if (Place.Factors.empty() && Place.Constant < MinConstantRow)
    return std::nullopt;
  unsigned Rank = R.rank(F.Low) + 1;
  for (; R.Ascending[Rank] != F.High; ++Rank) {
    const Product &Other = R.Places[R.Ascending[Rank]];
    if (Place.divides(Other) && Other.divides(Place))
      return R.Ascending[Rank];
    if (Place.divides(Other))
      break;
    if (!Other.divides(Place))
      return std::nullopt;
  }
  if (R.Places.size() == MaxPlaces)
    return std::nullopt;
  R.Ascending.insert(R.Ascending.begin() + Rank, R.Places.size());
  R.Places.push_back(std::move(Place));
  return R.Ascending[Rank];
}

void RadixFinder::visitDivision(Instruction &I, Value *Dividend, Value *Divisor, bool IsRemainder) {
  const SCEV *By = A.SE.getSCEV(Divisor);
  if (!isKnownOnEntry(By, L, A.SE))
    return;
  if (std::optional<Field> F = fieldOf(Dividend))
    if (std::optional<unsigned> At = cut(*F, By)) {
      R.Cuts.push_back({F->Low, *At, By});
      R.Fields[&I] = IsRemainder ? Field{F->Low, *At} : Field{*At, F->High};
    }
}

Radix RadixFinder::find() && {
  LoopBlocksRPO Blocks(&L);
  Blocks.perform(&A.LI);
  for (BasicBlock *BB : Blocks)
    for (Instruction &I : *BB) {
      Value *X, *Y;
      if (!I.getType()->isIntegerTy())
        continue;
      if (match(&I, m_IDiv(m_Value(X), m_Value(Y))))
        visitDivision(I, X, Y, /*IsRemainder=*/false);
      else if (match(&I, m_IRem(m_Value(X), m_Value(Y))) ||
               match(&I,
                     m_Sub(m_Value(X), m_c_Mul(m_IDiv(m_Deferred(X), m_Value(Y)), m_Deferred(Y)))))
        visitDivision(I, X, Y, /*IsRemainder=*/true);
    }
  return std::move(R);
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

  SmallVector<Value *, 4> Places(R.Places.size());
  Places[Units] = B.getInt64(1);
  Places[Whole] = B.CreateAdd(Last, B.getInt64(1));
  for (const Cut &C : R.Cuts)
    if (!Places[C.At])
      Places[C.At] = B.CreateMul(Places[C.Low], Widen(C.Divisor));

  // With all places between 1 and the trip count, exact quotients rule out overflow, and divisors
  // that are zero or negative.
  auto Quotient = [&](unsigned High, unsigned Low) {
    Value *Divisor = B.CreateBinaryIntrinsic(Intrinsic::umax, Places[Low], B.getInt64(1));
    return std::pair(B.CreateUDiv(Places[High], Divisor), B.CreateURem(Places[High], Divisor));
  };
  SmallVector<Value *, 4> Extents;
  for (auto [Low, High] : zip(R.Ascending, drop_begin(R.Ascending))) {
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
  if (!exitOutcome(*L.getLoopLatch(), L) || none_of(L.blocks(), Divides) || !canVersion(L))
    return false;
  const SCEV *Last = A.SE.getExitCount(&L, L.getLoopLatch());
  if (!isKnownOnEntry(Last, L, A.SE) || A.SE.getTypeSizeInBits(Last->getType()) > 64)
    return false;
  Radix R = RadixFinder(L, A).find();
  if (none_of(sliceOfAddresses(L), [&](Instruction *I) { return R.Fields.contains(I); }))
    return false;
  tidyNest(buildNest(R, versionOnRadix(R, Last, L, A), L, A), A);
  return true;
}

} // namespace kinase
