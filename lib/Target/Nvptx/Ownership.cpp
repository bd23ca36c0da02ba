// A sum needs no atomic if no other thread adds to its address: neither by any of the sums that go
// through the same pointer, nor through another pointer into the same memory.
#include "Core/Intrinsics.h"
#include "Target/Nvptx/Footprints.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::nvptx {

namespace {
/// The sums that go through one pointer.
struct Group {
  SmallVector<AtomicRMWInst *> Sums;
  SmallVector<Footprints::Offset> Offsets;
  uint64_t Size = 0;
  /// Only if the pointer is the same in all threads.
  std::optional<Footprint> Reach;
};
} // namespace

static bool areDistinct(const Value *Left, const Value *Right) {
  SmallVector<const Value *, 2> Lefts, Rights;
  getUnderlyingObjects(Left, Lefts, nullptr, /*MaxLookup=*/0);
  getUnderlyingObjects(Right, Rights, nullptr, /*MaxLookup=*/0);
  auto Excludes = [](const Value *Object, const Value *Other) {
    bool IsRestricted = isa<Argument>(Object) && cast<Argument>(Object)->hasNoAliasAttr();
    return (IsRestricted && isa<Argument, LoadInst, GlobalVariable>(Other)) ||
           (isShared(Object) && isa<Argument, GlobalVariable>(Other) &&
            !(isDynamicShared(*Object) && isDynamicShared(*Other)));
  };
  return all_of(Lefts, [&](const Value *X) {
    return all_of(Rights,
                  [&](const Value *Y) { return X != Y && (Excludes(X, Y) || Excludes(Y, X)); });
  });
}

static Value *createDisjointTest(IRBuilderBase &B, Value *Left, const Footprint &OfLeft,
                                 Value *Right, const Footprint &OfRight) {
  auto Begin = [&](Value *Base, const Footprint &F) {
    return B.CreateAdd(B.CreatePtrToInt(B.CreateAddrSpaceCast(Base, B.getPtrTy()), B.getInt64Ty()),
                       F.Start);
  };
  Value *First = Begin(Left, OfLeft), *Second = Begin(Right, OfRight);
  return B.CreateAnd({OfRight.Bounded, B.CreateICmpUGE(B.CreateSub(Second, First), OfLeft.Length),
                      B.CreateICmpUGE(B.CreateSub(First, Second), OfRight.Length)});
}

/// The coordinates that an address does not give away must have only one value. Shared memory is
/// the block's own, so it gives the block away.
static Value *createShapeTest(Launch &Start, const Value *Base, const Footprint &F) {
  Value *Test = F.Separate;
  for (unsigned Index : seq(isShared(Base) ? CoordinateCount / 2 : CoordinateCount)) {
    auto C = static_cast<Coordinate>(Index);
    if (F.Told[Index])
      continue;
    if (C == Coordinate::ThreadX || C == Coordinate::BlockX)
      return nullptr;
    Test = Start.B.CreateAnd(Test, Start.B.CreateICmpEQ(Start.extentOf(C), Start.B.getInt32(1)));
  }
  return Test;
}

static bool hasHiddenSums(Function &Kernel) {
  return reaches(Kernel, [&](const Instruction &I) {
    bool IsSum = isAtomicSum(I) || calledSymbol(I).starts_with("kinase_add_by_warp");
    return (IsSum && I.getFunction() != &Kernel) ||
           (isa<CallBase>(I) && cast<CallBase>(I).isIndirectCall());
  });
}

/// Threads that store to one place do so at the same instruction, so each take stands alone.
static Owners findOwnersOfTakes(Function &Kernel, Launch &Start, Footprints &Reader) {
  Owners Result;
  for (Instruction &I : make_filter_range(instructions(Kernel), isTake)) {
    auto [Base, Offset] = Reader.split(I.getOperand(0), I.getParent());
    std::optional<Footprint> Reach =
        Start.uniform(Base)
            ? Reader.ofTested(Offset, I.getDataLayout().getTypeStoreSize(I.getType()))
            : std::nullopt;
    if (Value *Test = Reach ? createShapeTest(Start, Base, *Reach) : nullptr)
      Result[cast<AtomicRMWInst>(&I)] = Start.B.CreateFreeze(Test, "owned");
  }
  return Result;
}

Owners findOwners(Function &Kernel, Launch &Start, FunctionAnalysisManager &Analyses) {
  constexpr size_t MostComparisons = 12;
  Footprints Reader(Start, Analyses.getResult<ScalarEvolutionAnalysis>(Kernel),
                    Analyses.getResult<DominatorTreeAnalysis>(Kernel));
  Owners Result = findOwnersOfTakes(Kernel, Start, Reader);
  if (hasHiddenSums(Kernel))
    return Result;
  MapVector<Value *, Group> Groups;
  for (Instruction &I : instructions(Kernel))
    if (isAtomicSum(I)) {
      auto [Base, Offset] = Reader.split(I.getOperand(0), I.getParent());
      Group &G = Groups[Start.uniform(Base) ? Start.uniform(Base) : Base];
      G.Sums.push_back(cast<AtomicRMWInst>(&I));
      G.Offsets.push_back(Offset);
      G.Size = std::max<uint64_t>(G.Size, I.getDataLayout().getTypeStoreSize(I.getType()));
    }
  for (auto &[Base, G] : Groups)
    if (Start.uniform(Base))
      G.Reach = Reader.ofTested(G.Offsets, G.Size);

  for (auto &[Base, G] : Groups) {
    Value *Test = G.Reach ? createShapeTest(Start, Base, *G.Reach) : nullptr;
    size_t Comparisons = 0;
    for (auto &[OtherBase, Other] : Groups) {
      if (!Test || OtherBase == Base || areDistinct(Base, OtherBase))
        continue;
      bool Comparable = G.Reach->Length && Other.Reach && Other.Reach->Length;
      Test = Comparable && ++Comparisons <= MostComparisons
                 ? Start.B.CreateAnd(
                       Test, createDisjointTest(Start.B, Base, *G.Reach, OtherBase, *Other.Reach))
                 : nullptr;
    }
    if (!Test || match(Test, m_Zero()))
      continue;
    Test = Start.B.CreateFreeze(Test, "owned");
    for (AtomicRMWInst *Sum : G.Sums)
      Result[Sum] = Test;
  }
  return Result;
}

} // namespace kinase::nvptx
