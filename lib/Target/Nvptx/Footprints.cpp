#include "Target/Nvptx/Footprints.h"

#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

#include <numeric>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::nvptx {

/// No array is longer, so products of a few real lengths don't overflow.
static constexpr uint64_t LargestBound = uint64_t(1) << 40;

/// Unknowns are numbered from 1.
static const Polynomial Blank(1, {0});

/// What the forward sweep computes on some paths only reaches the reverse sweep through phis, which
/// are undefined on the others.
static Value *skipUndefined(Value *V) {
  constexpr unsigned MostSkipped = 8;
  for (unsigned Count = 0; Count < MostSkipped && isa<PHINode>(V); Count++) {
    SmallPtrSet<Value *, 2> Defined;
    for (Value *Incoming : cast<PHINode>(V)->incoming_values())
      if (!isa<UndefValue>(Incoming) && Incoming != V)
        Defined.insert(Incoming);
    if (Defined.size() != 1)
      break;
    V = *Defined.begin();
  }
  return V;
}

/// A value that the program has tested against a limit stays whole: that limit is the better bound.
Polynomial Footprints::expand(Value *V, BasicBlock *At, unsigned Depth) {
  V = skipUndefined(stripExtensions(skipUndefined(V)));
  if (!Start.uniform(V) && limitAt(V, At) && rangeOf(V, At).Bound)
    return unknown(V);
  return expandOperation(V, At, Depth);
}

Polynomial Footprints::expandOperation(Value *V, BasicBlock *At, unsigned Depth) {
  constexpr unsigned Deepest = 8;
  Value *X = nullptr, *Y = nullptr;
  uint64_t Shift = 0;
  auto Part = [&](Value *Operand) { return expand(Operand, At, Depth + 1); };
  if (auto *Known = dyn_cast<ConstantInt>(V); Known && Known->getBitWidth() <= 64)
    return Known->getSExtValue();
  if (Depth < Deepest && V->getType()->getScalarSizeInBits() >= 32) {
    if (match(V, m_AddLike(m_Value(X), m_Value(Y))) || match(V, m_Sub(m_Value(X), m_Value(Y))) ||
        match(V, m_Mul(m_Value(X), m_Value(Y)))) {
      Polynomial Left = Part(X), Right = Part(Y);
      unsigned Opcode = cast<Operator>(V)->getOpcode();
      return Opcode == Instruction::Mul ? Left * Right
                                        : Left + Right * (Opcode == Instruction::Sub ? -1 : 1);
    }
    if (match(V, m_Shl(m_Value(X), m_ConstantInt(Shift))) && Shift < 31)
      return Part(X) * (int64_t(1) << Shift);
  }
  Value *Same = Start.uniform(V);
  if (Same)
    Uniform.insert(Unknowns.insert(Same));
  return unknown(Same ? Same : V);
}

std::pair<Value *, Footprints::Offset> Footprints::split(Value *Address, BasicBlock *At) {
  const DataLayout &DL = At->getDataLayout();
  auto Strip = [](Value *V) { return skipUndefined(V->stripPointerCasts())->stripPointerCasts(); };
  Polynomial Bytes;
  for (Address = Strip(Address); auto *Step = dyn_cast<GEPOperator>(Address);
       Address = Strip(Step->getPointerOperand()))
    for (auto Index = gep_type_begin(Step); Index != gep_type_end(Step); ++Index) {
      StructType *Struct = Index.getStructTypeOrNull();
      Bytes = Bytes + (Struct ? Polynomial(DL.getStructLayout(Struct)->getElementOffset(
                                    cast<ConstantInt>(Index.getOperand())->getZExtValue()))
                              : expand(Index.getOperand(), At) *
                                    Polynomial(Index.getSequentialElementStride(DL)));
    }
  return {Address, {Bytes, At}};
}

Value *Footprints::evaluate(const Polynomial &P) {
  Value *Sum = B.getInt64(0);
  for (const auto &[Factors, Coefficient] : P.Terms) {
    Value *Product = B.getInt64(Coefficient);
    for (unsigned Factor : Factors)
      Product = B.CreateMul(widen(Unknowns[Factor]), Product);
    Sum = B.CreateAdd(Sum, Product);
  }
  return Sum;
}

/// The first limit that is the same in all threads, as a strict one.
Value *Footprints::uniformLimit(const Limits &Known) {
  for (auto [Limit, IsStrict] : Known)
    if (Value *Same = Start.uniform(Limit))
      return B.CreateAdd(widen(Same), B.getInt64(!IsStrict));
  return nullptr;
}

Value *Footprints::limitAt(Value *V, BasicBlock *At) {
  return isBelow(*V) ? Start.uniform(stripExtensions(cast<CallInst>(V)->getArgOperand(1)))
                     : uniformLimit(limitsAt(V, At, Dominators));
}

std::optional<Footprints::Range> Footprints::rangeOfSum(const Offset &Sum) {
  std::optional<Footprint> F = of(Sum, 1);
  if (!F)
    return std::nullopt;
  return Range{F->Length ? B.CreateAdd(F->Start, F->Length) : nullptr,
               B.CreateAnd(F->Bounded, B.CreateIsNotNeg(F->Start)),
               F->Separate,
               F->Told,
               F->Length,
               F->Form};
}

/// The index of a loop that strides over the grid tells what its first value does.
std::optional<Footprints::Range> Footprints::rangeOfSteps(PHINode &Phi) {
  BinaryOperator *Next = nullptr;
  Value *First = nullptr, *Step = nullptr;
  if (!matchSimpleRecurrence(&Phi, Next, First, Step) || Next->getOpcode() != Instruction::Add ||
      !Start.uniform(Step))
    return std::nullopt;
  bool Back = Phi.getIncomingValue(1) == Next;
  BasicBlock *Before = Phi.getIncomingBlock(!Back), *Header = Phi.getParent();
  First = stripExtensions(First);
  std::optional<Range> Initial = rangeOfSum({expand(First, Before), Before});
  if (!Initial || !Initial->Bound || Initial->Told.none())
    return std::nullopt;
  Step = widen(Start.uniform(Step));
  Range R = {nullptr, B.CreateAnd(Initial->Holds, B.CreateIsNotNeg(Step)),
             B.CreateAnd(Initial->Tells, B.CreateICmpSLE(Initial->Length, Step)), Initial->Told};
  R.Form = Initial->Form + expand(Next->getOperand(Next->getOperand(0) == &Phi), Before) * Blank;
  if (Value *Limit = uniformLimit(limitsOn(Next, Phi.getIncomingBlock(Back), Header))) {
    Value *AtFirst = uniformLimit(limitsOn(First, Before, Header));
    R.Bound = B.CreateBinaryIntrinsic(Intrinsic::smax, Limit, AtFirst ? AtFirst : Initial->Bound);
  }
  return R;
}

Coordinates Footprints::partOf(const Division &Whole, bool IsRemainder) {
  size_t Index = find_if(Divisions,
                         [&](const Division &Each) {
                           return Each.Dividend == Whole.Dividend &&
                                  Each.Divisor == Whole.Divisor && Each.Told == Whole.Told;
                         }) -
                 Divisions.begin();
  size_t Bit = CoordinateCount + 2 * Index + IsRemainder;
  if (Whole.Told.none() || Bit + 1 >= Coordinates().size())
    return {};
  if (Index == Divisions.size())
    Divisions.push_back(Whole);
  return Coordinates().set(Bit);
}

/// Null if the uniform factors of some term can never make it a multiple.
Value *Footprints::createMultipleTest(const Polynomial &P, Value *Divisor) {
  Divisor = B.CreateBinaryIntrinsic(Intrinsic::smax, widen(Divisor), B.getInt64(1));
  Value *Test = B.getTrue();
  for (const auto &[Factors, Coefficient] : P.Terms) {
    Monomial Same(make_filter_range(Factors, [&](unsigned X) { return Uniform.contains(X); }));
    Test = B.CreateAnd(Test, B.CreateIsNull(B.CreateSRem(evaluate({Coefficient, Same}), Divisor)));
  }
  return match(Test, m_Zero()) ? nullptr : Test;
}

/// A dividend can only tell of earlier divisions. The remainder may be that of another dividend, if
/// the two differ by a multiple: a thread's lane in its block is also its lane in the grid.
void Footprints::completeDivisions(Footprint &F) {
  for (size_t Index : reverse(seq(Divisions.size()))) {
    const Division &Whole = Divisions[Index];
    if (!F.Told[CoordinateCount + 2 * Index] || (F.Told & Whole.Told) == Whole.Told)
      continue;
    for (auto [Other, Rest] : enumerate(Divisions)) {
      if (!F.Told[CoordinateCount + 2 * Other + 1] || Rest.Divisor != Whole.Divisor)
        continue;
      if (Value *Test = createMultipleTest(Whole.Terms + Rest.Terms * -1, Whole.Divisor)) {
        F.Separate = B.CreateAnd(F.Separate, Test);
        F.Told |= Whole.Told;
        break;
      }
    }
  }
}

std::optional<Footprints::Range> Footprints::rangeOfDivision(Value *V, BasicBlock *At) {
  Value *Whole = nullptr, *Divisor = nullptr;
  const APInt *Fixed = nullptr;
  bool IsRemainder = match(V, m_IRem(m_Value(Whole), m_Value(Divisor)));
  if (IsRemainder || match(V, m_IDiv(m_Value(Whole), m_Value(Divisor))))
    Divisor = isa<Constant>(Divisor) ? widen(Divisor) : Start.uniform(Divisor);
  else if (match(V, m_Shr(m_Value(Whole), m_APInt(Fixed))) && Fixed->ult(31))
    Divisor = B.getInt64(uint64_t(1) << Fixed->getZExtValue());
  else if ((IsRemainder = match(V, m_And(m_Value(Whole), m_LowBitMask(Fixed))) &&
                          Fixed->getActiveBits() < 31))
    Divisor = B.getInt64(Fixed->getZExtValue() + 1);
  else
    return std::nullopt;
  std::optional<Range> Dividend = Divisor ? rangeOfSum({expand(Whole, At), At}) : std::nullopt;
  if (!Dividend || !Dividend->Bound)
    return std::nullopt;
  Whole = stripExtensions(Whole);
  Coordinates Told =
      partOf({Whole, Divisor, Dividend->Told, expandOperation(Whole, At)}, IsRemainder);
  Divisor = widen(Divisor);
  Value *Holds = B.CreateAnd(Dividend->Holds, B.CreateIsNotNeg(Divisor));
  if (IsRemainder)
    return Range{Divisor, Holds, Dividend->Tells, Told, Divisor};
  Value *Largest = B.CreateSub(Dividend->Bound, B.getInt64(1));
  Divisor = B.CreateBinaryIntrinsic(Intrinsic::umax, Divisor, B.getInt64(1));
  return Range{B.CreateAdd(B.CreateUDiv(Largest, Divisor), B.getInt64(1)), Holds, Dividend->Tells,
               Told};
}

Footprints::Range Footprints::rangeOfCounter(Value *V) {
  constexpr uint64_t LargestConstant = 1 << 20;
  const SCEV *S = SE.getSCEV(V);
  if (uint64_t Most = SE.getUnsignedRangeMax(S).getLimitedValue(); Most < LargestConstant)
    return below(B.getInt64(Most + 1));
  const auto *Counter = dyn_cast<SCEVAddRecExpr>(S);
  const SCEV *Trips = Counter && Counter->isAffine()
                          ? SE.getSymbolicMaxBackedgeTakenCount(Counter->getLoop())
                          : SE.getCouldNotCompute();
  if (isa<SCEVCouldNotCompute>(Trips))
    return below(nullptr);
  const SCEV *Last =
      Counter->evaluateAtIteration(SE.getTruncateOrZeroExtend(Trips, S->getType()), SE);
  Instruction *Here = &*B.GetInsertPoint();
  SCEVExpander Expander(SE, "bound");
  auto Compute = [&](const SCEV *End) -> Value * {
    bool Varies = SCEVExprContains(End, [&](const SCEV *Part) {
      const auto *Leaf = dyn_cast<SCEVUnknown>(Part);
      return isa<SCEVAddRecExpr>(Part) || (Leaf && !isa<Argument>(Leaf->getValue()));
    });
    return Varies || !Expander.isSafeToExpandAt(End, Here)
               ? nullptr
               : widen(B.CreateFreeze(Expander.expandCodeFor(End, S->getType(), Here)));
  };
  Value *From = Compute(Counter->getStart()), *To = Compute(Last);
  if (!From || !To)
    return below(nullptr);
  return {B.CreateAdd(B.CreateBinaryIntrinsic(Intrinsic::umax, From, To), B.getInt64(1)),
          B.CreateIsNotNeg(B.CreateOr(From, To)), B.getTrue()};
}

Footprints::Range Footprints::rangeOf(Value *V, BasicBlock *At) {
  // What is being worked out already counts as unknown.
  auto [Known, IsNew] = Ranges.try_emplace({V, At}, below(nullptr));
  if (!IsNew)
    return Known->second;
  std::optional<Range> R;
  Value *Limit = limitAt(V, At);
  if (std::optional<Coordinate> C = coordinateOf(*V)) {
    R = {widen(Start.extentOf(*C)), B.getTrue(), B.getTrue(), 1U << static_cast<unsigned>(*C)};
  } else if (isBelow(*V)) {
    if (R = rangeOfSum({expand(cast<CallInst>(V)->getArgOperand(0), At), At}); R)
      R->Bound = nullptr;
  } else if (auto *Phi = dyn_cast<PHINode>(V)) {
    R = rangeOfSteps(*Phi);
  } else if (Offset Parts = {expandOperation(V, At), At}; !(Parts.Value == unknown(V))) {
    if (R = rangeOfSum(Parts); !R || !R->Bound)
      return Ranges[{V, At}];
  } else {
    R = rangeOfDivision(V, At);
  }
  if (!R)
    R = rangeOfCounter(V);
  if (R->Form.Terms.empty())
    R->Form = unknown(V);
  // The test bounds it from above, but something else has to from below.
  if (Limit && (R->Bound || R->Told.any()))
    R->Bound =
        R->Bound ? B.CreateBinaryIntrinsic(Intrinsic::smin, R->Bound, widen(Limit)) : widen(Limit);
  return Ranges[{V, At}] = *R;
}

struct Footprints::Digit {
  Polynomial Stride;
  Range Values;
  /// The unknown that it is in all offsets, or else zero.
  unsigned Unknown;
  size_t Offsets = 1;
};

/// Terms that are uniform but differ between the offsets make a digit too, as in `x[3 * i + 2]`.
bool Footprints::collectDigits(ArrayRef<Offset> Offsets, SmallVectorImpl<Digit> &Digits,
                               Polynomial &Common) {
  std::map<Monomial, SmallVector<int64_t>> Fixed;
  for (auto [Index, O] : enumerate(Offsets)) {
    std::map<unsigned, Polynomial> Strides;
    for (const auto &[Factors, Coefficient] : O.Value.Terms) {
      Monomial Same, Varying;
      for (unsigned Factor : Factors)
        (Uniform.contains(Factor) ? Same : Varying).push_back(Factor);
      if (Varying.size() > 1)
        return false;
      if (Varying.empty())
        Fixed.try_emplace(Same, Offsets.size(), 0).first->second[Index] = Coefficient;
      else
        Strides[Varying.front()].add(Same, Coefficient);
    }
    SmallDenseSet<size_t> Used;
    size_t Earlier = Digits.size();
    for (const auto &[Unknown, Stride] : Strides) {
      Range R = rangeOf(Unknowns[Unknown], O.At);
      size_t Match = 0;
      while (Match < Earlier && !(Digits[Match].Stride == Stride && !Used.contains(Match)))
        Match++;
      if (Match == Earlier) {
        Digits.push_back({Stride, R, Unknown});
        continue;
      }
      Used.insert(Match);
      Digit &D = Digits[Match];
      D.Offsets += D.Unknown && D.Values.Form == R.Form;
      D.Values.Bound = D.Values.Bound && R.Bound
                           ? B.CreateBinaryIntrinsic(Intrinsic::smax, D.Values.Bound, R.Bound)
                           : nullptr;
      D.Values.Holds = B.CreateAnd(D.Values.Holds, R.Holds);
      D.Values.Tells = B.CreateAnd(D.Values.Tells, R.Tells);
      D.Values.Told &= R.Told;
    }
  }
  for (const auto &[Factors, Coefficients] : Fixed) {
    int64_t Least = *min_element(Coefficients), Step = 0;
    for (int64_t Coefficient : Coefficients)
      Step = std::gcd(Step, Coefficient - Least);
    Common.add(Factors, Least);
    if (Step != 0)
      Digits.push_back({{Step, Factors},
                        below(B.getInt64((*max_element(Coefficients) - Least) / Step + 1)),
                        0,
                        0});
  }
  return true;
}

std::optional<Footprint> Footprints::of(ArrayRef<Offset> Offsets, uint64_t Size) {
  SmallVector<Digit> Digits;
  Polynomial Common;
  if (!collectDigits(Offsets, Digits, Common))
    return std::nullopt;
  // A guess at the order of the strides. If it is wrong, the condition fails.
  auto Rank = [](const Digit &D) {
    std::pair<size_t, int64_t> Largest;
    for (const auto &[Factors, Coefficient] : D.Stride.Terms)
      Largest = std::max(Largest, {Factors.size(), Coefficient});
    return std::tuple(!D.Values.Bound, Largest, D.Values.Told.none(), D.Unknown, D.Stride.Terms);
  };
  sort(Digits, [&](const Digit &X, const Digit &Y) { return Rank(X) < Rank(Y); });

  Footprint F = {B.getTrue(), evaluate(Common), B.getInt64(Size), B.getTrue(), {}, Common};
  auto IsSane = [&](Value *V) { return B.CreateICmpULT(V, B.getInt64(LargestBound)); };
  for (const auto &Term : Common.Terms)
    for (unsigned Factor : Term.first)
      F.Bounded = B.CreateAnd(F.Bounded, IsSane(widen(Unknowns[Factor])));
  for (const Digit &D : Digits) {
    if (!F.Length)
      return std::nullopt;
    Value *Stride = evaluate(D.Stride), *Apart = B.CreateICmpSGE(Stride, F.Length);
    F.Bounded = B.CreateAnd({F.Bounded, D.Values.Holds, IsSane(Stride)});
    if (D.Values.Bound) {
      Value *Last = B.CreateSub(D.Values.Bound, B.getInt64(1));
      F.Bounded = B.CreateAnd(F.Bounded, IsSane(Last));
      Apart = B.CreateOr(Apart, B.CreateIsNull(Last));
      F.Length = B.CreateAdd(F.Length, B.CreateMul(Stride, Last));
    } else {
      F.Length = nullptr;
    }
    F.Separate = B.CreateAnd(F.Separate, Apart);
    bool Tells = D.Offsets == Offsets.size() && D.Values.Told.any();
    F.Form = F.Form + D.Stride * (Tells ? D.Values.Form : Blank);
    if (Tells) {
      F.Separate = B.CreateAnd(F.Separate, D.Values.Tells);
      F.Told |= D.Values.Told;
    }
  }
  F.Separate = B.CreateAnd(F.Separate, F.Bounded);
  completeDivisions(F);
  return F;
}

std::optional<Footprint> Footprints::ofTested(ArrayRef<Offset> Offsets, uint64_t Size) {
  std::optional<Footprint> F = of(Offsets, Size);
  BasicBlock *First = Offsets.front().At;
  forEachTestAt(First, Dominators, [&](Value *Tested, Test Holds) {
    if (!F || Holds.first != CmpInst::ICMP_EQ || !Tested->getType()->isIntegerTy() ||
        !Start.uniform(Holds.second) || any_of(Offsets, [&](const Offset &O) {
          return !is_contained(testsAt(Tested, O.At, Dominators), Holds);
        }))
      return;
    if (std::optional<Range> R = rangeOfSum({expand(Tested, First), First}); R && R->Told.any()) {
      F->Separate = B.CreateAnd(F->Separate, R->Tells);
      F->Told |= R->Told;
    }
  });
  if (F)
    completeDivisions(*F);
  return F;
}

} // namespace kinase::nvptx
