// Choosing a schedule, from the strides alone.
//
// 1. Where an index of the result is a sum of loops, as in the gradient of a convolution, all but
//    the longest of them are serial, so that a tile has each element once.
// 2. Loops that are adjacent in every operand are merged. A gate on a tensor of rank 12 is then a
//    nest of four loops.
// 3. The lanes go to the loop along which the operands are cheapest to load.
// 4. Parallel loops are unrolled around the reductions until the accumulators fill the registers,
//    so that each load feeds several of them.
// 5. Outer reductions become serial until the terms of a tile stay in the cache for the next.

#include "MLIR/Lower/Schedule.h"

#include "MLIR/Lower/Lanes.h"
#include "MLIR/Support/Generics.h"

namespace mlir::kinase {

/// Of the sixteen vector registers of AVX2, how many a tile takes, and how many it may be stretched
/// to.
static constexpr unsigned AccumulatorRegisters = 8, MostAccumulatorRegisters = 12;

int64_t estimate(int64_t Number) {
  constexpr int64_t Large = 1024;
  return ShapedType::isDynamic(Number) ? Large : std::abs(Number);
}

bool isLinear(AffineMap Map) {
  bool Linear = Map.getNumSymbols() == 0;
  for (AffineExpr Index : Map.getResults())
    Index.walk([&](AffineExpr Part) {
      Linear &= !is_contained(
          {AffineExprKind::Mod, AffineExprKind::FloorDiv, AffineExprKind::CeilDiv}, Part.getKind());
    });
  return Linear;
}

static int64_t stepOf(AffineExpr Index, unsigned Loop) {
  auto Both = dyn_cast<AffineBinaryOpExpr>(Index);
  if (!Both)
    return Index.isFunctionOfDim(Loop);
  if (Both.getKind() == AffineExprKind::Add)
    return stepOf(Both.getLHS(), Loop) + stepOf(Both.getRHS(), Loop);
  return stepOf(Both.getLHS(), Loop) * cast<AffineConstantExpr>(Both.getRHS()).getValue();
}

SmallVector<int64_t> stepsOf(AffineMap Map, unsigned Loop) {
  return map_to_vector(Map.getResults(), [&](AffineExpr Index) { return stepOf(Index, Loop); });
}

static int64_t strideOf(Indexed Operand, unsigned Loop) {
  auto Buffer = dyn_cast<MemRefType>(Operand.V.getType());
  if (!Buffer)
    return 0;
  int64_t Total = 0;
  SmallVector<int64_t> Strides = Buffer.getStridesAndOffset().first;
  for (auto [Dim, Index] : llvm::enumerate(Operand.Map.getResults())) {
    int64_t Step = stepOf(Index, Loop), Stride = Strides[Dim];
    if (Step != 0 && ShapedType::isDynamic(Stride))
      return Stride;
    Total += Step * Stride;
  }
  return Total;
}

static Schedule loopsOf(linalg::LinalgOp Op) {
  Schedule Loops;
  AffineMap Output = Op.getIndexingMapsArray().back();
  for (auto [Dim, Size] : llvm::enumerate(Op.getStaticLoopRanges())) {
    unsigned Loop = Dim;
    auto Stride = [&](OpOperand &Operand) { return strideOf(indexed(Op, Operand), Loop); };
    Loops.push_back(
        {Loop, Size, !Output.isFunctionOfDim(Loop), map_to_vector(Op->getOpOperands(), Stride)});
  }
  for (AffineExpr Index : Output.getResults()) {
    ScheduledLoop *Longest = nullptr;
    for (ScheduledLoop &Loop : Loops) {
      if (Loop.IsSerial || !Index.isFunctionOfDim(Loop.Dim))
        continue;
      ScheduledLoop *Shorter = &Loop;
      if (!Longest || estimate(Loop.Size) > estimate(Longest->Size))
        std::swap(Shorter, Longest);
      if (Shorter)
        Shorter->IsSerial = true;
    }
  }
  return Loops;
}

static bool continues(const ScheduledLoop &Outer, const ScheduledLoop &Inner) {
  if (Outer.Reduces != Inner.Reduces || Outer.IsSerial || Inner.IsSerial ||
      ShapedType::isDynamic(Outer.Size) || ShapedType::isDynamic(Inner.Size))
    return false;
  return llvm::equal(Outer.Strides, Inner.Strides, [&](int64_t Long, int64_t Short) {
    return !ShapedType::isDynamic(Short) && Long == Short * Inner.Size;
  });
}

static bool mergeOnePair(Schedule &Loops, bool AnyOrder) {
  for (ScheduledLoop &Outer : Loops) {
    for (ScheduledLoop &Inner : Loops) {
      if (&Outer != &Inner && (AnyOrder || !Outer.Reduces) && continues(Outer, Inner)) {
        Inner.Size *= Outer.Size;
        Loops.erase(&Outer);
        return true;
      }
    }
  }
  return false;
}

/// Roughly, the instructions that fetch one vector.
static double loadCost(Value Operand, int64_t Stride, unsigned Lanes) {
  if (Stride == 0)
    return numParts(Operand.getType());
  if (numParts(Operand.getType()) == 2)
    return Stride == 1 ? 4 : 1.0 + Lanes;
  return Stride == 1 ? 1 : 2.0 * Lanes - 1;
}

static unsigned lanesFor(const ScheduledLoop &Loop, unsigned MaxLanes) {
  return llvm::bit_floor(std::min<uint64_t>(estimate(Loop.Size), MaxLanes));
}

/// The cost of an iteration if the lanes go along this loop.
static double laneCost(linalg::LinalgOp Op, const Schedule &Loops, const ScheduledLoop &Loop,
                       unsigned MaxLanes) {
  double Terms = 1;
  for (const ScheduledLoop &Each : Loops)
    Terms *= Each.Reduces ? estimate(Each.Size) : 1;
  unsigned Lanes = lanesFor(Loop, MaxLanes);
  double Cost = 1 + (Loop.Reduces ? 2.0 * Lanes * Lanes / Terms : 0);
  for (auto [Operand, Stride] : zip_equal(Op->getOpOperands(), Loop.Strides))
    Cost += loadCost(Operand.get(), Stride, Lanes) / (Op.isDpsInit(&Operand) ? Terms : 1);
  return Cost / Lanes;
}

/// The cost of the loads that one accumulator needs for one term.
static double tileCost(linalg::LinalgOp Op, const Schedule &Loops) {
  double Total = 0;
  for (auto [Index, Input] : llvm::enumerate(Op.getDpsInputs())) {
    double Cost = numParts(Input.getType()), SharedBy = 1;
    for (const ScheduledLoop &Loop : Loops) {
      if (Loop.Lanes > 1)
        Cost = loadCost(Input, Loop.Strides[Index], Loop.Lanes);
      SharedBy *= Loop.Strides[Index] == 0 ? Loop.Copies : 1;
    }
    Total += Cost / SharedBy;
  }
  return Total;
}

static void unroll(linalg::LinalgOp Op, Schedule &Loops) {
  unsigned Registers = 0;
  for (Value Init : Op.getDpsInits())
    Registers += numParts(Init.getType());
  for (; 2 * Registers <= AccumulatorRegisters; Registers *= 2) {
    ScheduledLoop *Best = nullptr;
    double Lowest = tileCost(Op, Loops);
    for (ScheduledLoop &Loop : llvm::reverse(Loops)) {
      if (Loop.Reduces || Loop.IsSerial || 2 * Loop.Copies * Loop.Lanes > estimate(Loop.Size))
        continue;
      Loop.Copies *= 2;
      if (double Cost = tileCost(Op, Loops); Cost < Lowest)
        std::tie(Best, Lowest) = std::pair(&Loop, Cost);
      Loop.Copies /= 2;
    }
    if (!Best)
      break;
    Best->Copies *= 2;
  }
  // A step that is left over has too few accumulators to hide the latency of their sums.
  for (ScheduledLoop &Loop : llvm::reverse(Loops)) {
    int64_t All = estimate(Loop.Size) / Loop.Lanes, Stretched = Registers / Loop.Copies * All;
    if (Loop.Copies > 1 && All < 2 * Loop.Copies && Stretched <= MostAccumulatorRegisters)
      std::tie(Loop.Copies, Registers) = std::pair(All, Stretched);
  }
}

static int64_t reach(const ScheduledLoop &Loop) {
  int64_t Total = 0;
  for (int64_t Stride : Loop.Strides)
    Total += estimate(Stride);
  return Total;
}

/// The loop whose iterations are cheapest as lanes, or null.
static ScheduledLoop *laneLoop(linalg::LinalgOp Op, Schedule &Loops, unsigned MaxLanes) {
  ScheduledLoop *Best = nullptr;
  for (ScheduledLoop &Loop : llvm::reverse(Loops))
    if (!Loop.IsSerial && (!Loop.Reduces || isSum(Op)) &&
        (!Best || laneCost(Op, Loops, Loop, MaxLanes) < laneCost(Op, Loops, *Best, MaxLanes)))
      Best = &Loop;
  return Best;
}

static void blockForCache(Schedule &Loops) {
  constexpr double MostSteps = 512, FewestSteps = 24;
  auto StepsOf = [](const ScheduledLoop &Loop) {
    return 1.0 * estimate(Loop.Size) / (Loop.Lanes * Loop.Copies);
  };
  double Tiles = 1, Steps = 1;
  for (const ScheduledLoop &Loop : Loops)
    (Loop.Reduces ? Steps : Tiles) *= StepsOf(Loop);
  auto *Outer = find_if(Loops, [](const ScheduledLoop &Loop) { return Loop.Reduces; });
  for (auto *Place = Loops.begin(); Tiles > 1 && Steps > MostSteps && Outer->Lanes == 1 &&
                                    Steps / StepsOf(*Outer) >= FewestSteps;
       ++Outer) {
    Steps /= StepsOf(*Outer);
    Outer->Reduces = false;
    Outer->IsSerial = true;
    std::rotate(Place++, Outer, Outer + 1);
  }
}

/// A load that overlaps a recent store only in part must wait for it, so a serial loop that shifts
/// the vectors of the result by less than their length goes outside the loop with the lanes.
static void separateOverlaps(Schedule &Loops, ScheduledLoop *Wide) {
  int64_t Length = Wide->Lanes * estimate(Wide->Strides.back());
  for (ScheduledLoop *Inner = Wide + 1; Inner != Loops.end(); ++Inner)
    if (Inner->IsSerial && estimate(Inner->Strides.back()) < Length)
      Wide = std::rotate(Wide, Inner, Inner + 1);
}

static Schedule merged(linalg::LinalgOp Op, Schedule Loops) {
  if (!Op.hasIndexSemantics()) {
    erase_if(Loops, [](const ScheduledLoop &Loop) { return Loop.Size == 1; });
    while (mergeOnePair(Loops, isSum(Op)))
      ;
  }
  return Loops;
}

Schedule schedule(linalg::LinalgOp Op, unsigned MaxLanes) {
  Schedule Loops = merged(Op, loopsOf(Op));
  bool AnyOrder = isSum(Op); // Other reductions keep the order of their terms.
  llvm::sort(Loops, [&](const ScheduledLoop &A, const ScheduledLoop &B) {
    auto Rank = [&](const ScheduledLoop &Loop) {
      return std::tuple(Loop.Reduces, AnyOrder || !Loop.Reduces ? -reach(Loop) : 0, Loop.Dim);
    };
    return Rank(A) < Rank(B);
  });
  if (ScheduledLoop *Best = laneLoop(Op, Loops, MaxLanes)) {
    Best->Lanes = lanesFor(*Best, MaxLanes);
    separateOverlaps(Loops, Best);
  }
  if (!Loops.empty() && Loops.back().Reduces) {
    unroll(Op, Loops);
    blockForCache(Loops);
  }
  return Loops;
}

std::optional<Packing> choosePacking(linalg::LinalgOp Op, unsigned MaxLanes) {
  constexpr double FewestReads = 256, Margin = 0.9;
  if (!isContraction(Op))
    return std::nullopt;
  Schedule Unmerged = loopsOf(Op), Loops = merged(Op, Unmerged);
  ScheduledLoop *Usual = laneLoop(Op, Loops, MaxLanes);
  if (!Usual)
    return std::nullopt;
  double Lowest = Margin * laneCost(Op, Loops, *Usual, MaxLanes);
  std::optional<Packing> Best;
  for (auto [Index, Input] : llvm::enumerate(inputsOf(Op))) {
    double Reads = 1;
    for (const ScheduledLoop &Loop : Loops)
      Reads *= Loop.Strides[Index] == 0 ? estimate(Loop.Size) : 1;
    if (Reads < FewestReads || !Input.Map.isProjectedPermutation())
      continue;
    for (ScheduledLoop Loop : Unmerged) {
      if (Loop.Reduces || Loop.IsSerial || std::exchange(Loop.Strides[Index], 1) == 0)
        continue;
      if (double Cost = laneCost(Op, Loops, Loop, MaxLanes); Cost < Lowest)
        std::tie(Best, Lowest) = std::pair(Packing{static_cast<unsigned>(Index), Loop.Dim}, Cost);
    }
  }
  return Best;
}

} // namespace mlir::kinase
