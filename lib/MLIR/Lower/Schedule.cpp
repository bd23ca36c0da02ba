// Choosing a schedule, from the strides alone.
//
// 1. Loops that are adjacent in every operand are merged. A gate on a tensor of rank 12 is then a
//    nest of four loops.
// 2. The lanes go to the loop along which the operands are cheapest to load.
// 3. Parallel loops are unrolled around the reductions until the accumulators fill the registers,
//    so that each load feeds several of them.

#include "MLIR/Lower/Schedule.h"

#include "MLIR/Lower/Lanes.h"
#include "MLIR/Support/Generics.h"

namespace mlir::kinase {

/// Half of the sixteen vector registers of AVX2.
static constexpr unsigned AccumulatorRegisters = 8;

/// Stands for a size or a stride that is not known.
static constexpr int64_t Large = 1024;
static int64_t estimate(int64_t Number) { return ShapedType::isDynamic(Number) ? Large : Number; }

static Schedule loopsOf(linalg::LinalgOp Op) {
  Schedule Loops;
  AffineMap Output = Op.getIndexingMapsArray().back();
  for (auto [Dim, Size] : llvm::enumerate(Op.getStaticLoopRanges()))
    Loops.push_back({static_cast<unsigned>(Dim), Size, !Output.isFunctionOfDim(Dim),
                     SmallVector<int64_t>(Op->getNumOperands())});
  for (OpOperand &Operand : Op->getOpOperands()) {
    auto Buffer = dyn_cast<MemRefType>(Operand.get().getType());
    if (!Buffer)
      continue;
    SmallVector<int64_t> Strides = Buffer.getStridesAndOffset().first;
    for (auto [Index, Stride] : zip_equal(indexed(Op, Operand).Map.getResults(), Strides))
      if (auto Dim = dyn_cast<AffineDimExpr>(Index))
        Loops[Dim.getPosition()].Strides[Operand.getOperandNumber()] = Stride;
  }
  return Loops;
}

static bool continues(const ScheduledLoop &Outer, const ScheduledLoop &Inner) {
  if (Outer.Reduces != Inner.Reduces || ShapedType::isDynamic(Outer.Size) ||
      ShapedType::isDynamic(Inner.Size))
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
      if (Loop.Reduces || 2 * Loop.Copies * Loop.Lanes > estimate(Loop.Size))
        continue;
      Loop.Copies *= 2;
      if (double Cost = tileCost(Op, Loops); Cost < Lowest)
        std::tie(Best, Lowest) = std::pair(&Loop, Cost);
      Loop.Copies /= 2;
    }
    if (!Best)
      return;
    Best->Copies *= 2;
  }
}

static int64_t reach(const ScheduledLoop &Loop) {
  int64_t Total = 0;
  for (int64_t Stride : Loop.Strides)
    Total += estimate(Stride);
  return Total;
}

Schedule schedule(linalg::LinalgOp Op, unsigned MaxLanes) {
  Schedule Loops = loopsOf(Op);
  bool AnyOrder = isSum(Op); // Other reductions keep the order of their terms.
  if (!Op.hasIndexSemantics()) {
    erase_if(Loops, [](const ScheduledLoop &Loop) { return Loop.Size == 1; });
    while (mergeOnePair(Loops, AnyOrder))
      ;
  }
  llvm::sort(Loops, [&](const ScheduledLoop &A, const ScheduledLoop &B) {
    auto Rank = [&](const ScheduledLoop &Loop) {
      return std::tuple(Loop.Reduces, AnyOrder || !Loop.Reduces ? -reach(Loop) : 0, Loop.Dim);
    };
    return Rank(A) < Rank(B);
  });

  ScheduledLoop *Best = nullptr;
  for (ScheduledLoop &Loop : llvm::reverse(Loops))
    if ((AnyOrder || !Loop.Reduces) &&
        (!Best || laneCost(Op, Loops, Loop, MaxLanes) < laneCost(Op, Loops, *Best, MaxLanes)))
      Best = &Loop;
  if (Best)
    Best->Lanes = lanesFor(*Best, MaxLanes);
  if (!Loops.empty() && Loops.back().Reduces)
    unroll(Op, Loops);
  return Loops;
}

} // namespace mlir::kinase
