// Turning generics on buffers into loops over vectors, as their schedules say.
//
// A loop is cut into *pieces*: whole steps, then fewer or shorter vectors, then single elements.
// Each choice of a piece for every loop is a nest of its own. Its parallel loops step over *tiles*,
// each a few vectors of the results, which stay in registers while the reductions run.
//
// A generic that doesn't fit is left to upstream's lowering to scalar loops.

#include "MLIR/Lower/Kernels.h"
#include "MLIR/Lower/Lanes.h"
#include "MLIR/Lower/Schedule.h"
#include "MLIR/Passes.h"
#include "MLIR/Support/Generics.h"

#include <map>

namespace mlir::kinase {

namespace {

/// An operand's first element, and its stride along each loop. A scalar has no base.
struct Layout {
  Value Base, Offset;
  SmallVector<Value> Strides;
};

struct Piece {
  Value Begin, End;
  unsigned Lanes, Copies;
  bool IsFirst;
};

/// Where one vector of a tile is: for each loop, its distance from the counter.
using Position = SmallVector<int64_t>;

/// Emits the nest for one choice of pieces.
class Nest {
public:
  Nest(Emitter &B, linalg::LinalgOp Op, const Schedule &Loops, ArrayRef<Layout> Layouts,
       ArrayRef<Piece> Pieces);

  /// `Start`, if given, is what the result's elements hold before their first term.
  void emit(Value Start);

private:
  using Body = function_ref<SmallVector<Value>(ValueRange)>;
  SmallVector<Value> emitLoops(bool Reductions, ValueRange Carried, Body Inner);
  void emitTile(Value Start);
  SmallVector<Value> emitTerms(ValueRange Accumulators);

  Strip strip(unsigned Operand, const Position &At);
  Value counter(unsigned Dim, const Position &At);

  Emitter &B;
  linalg::LinalgOp Op;
  const Schedule &Loops;
  ArrayRef<Layout> Layouts;
  ArrayRef<Piece> Pieces;
  std::optional<size_t> LaneLoop;
  unsigned Lanes = 1;
  SmallVector<Position> Tile = {{}};
  SmallVector<Value> Counters;
};

} // namespace

Nest::Nest(Emitter &B, linalg::LinalgOp Op, const Schedule &Loops, ArrayRef<Layout> Layouts,
           ArrayRef<Piece> Pieces)
    : B(B), Op(Op), Loops(Loops), Layouts(Layouts), Pieces(Pieces), Counters(Loops.size()) {
  for (auto [Loop, Each] : llvm::enumerate(Pieces)) {
    if (Each.Lanes > 1) {
      LaneLoop = Loop;
      Lanes = Each.Lanes;
    }
    for (const Position &Outer : std::exchange(Tile, {}))
      for (unsigned Copy = 0; Copy < Each.Copies; ++Copy)
        Tile.emplace_back(Outer).push_back(Copy * Each.Lanes);
  }
}

Strip Nest::strip(unsigned Operand, const Position &At) {
  const Layout &In = Layouts[Operand];
  Value Corner = In.Offset, Distance = indexConstant(B, 0);
  auto Advance = [&](Value From, Value Steps, Value Stride) {
    return B.createOrFold<arith::AddIOp>(From, B.createOrFold<arith::MulIOp>(Steps, Stride));
  };
  for (auto [Counter, Steps, Stride] : zip_equal(Counters, At, In.Strides)) {
    if (isZeroInteger(Stride))
      continue;
    Corner = Advance(Corner, Counter, Stride);
    if (Steps != 0)
      Distance = Advance(Distance, indexConstant(B, Steps), Stride);
  }
  return {getElementTypeOrSelf(Op->getOperand(Operand)), In.Base,
          B.createOrFold<arith::AddIOp>(Corner, Distance),
          LaneLoop ? In.Strides[*LaneLoop] : indexConstant(B, 0)};
}

Value Nest::counter(unsigned Dim, const Position &At) {
  size_t Loop =
      find_if(Loops, [&](const ScheduledLoop &L) { return L.Dim == Dim; }) - Loops.begin();
  LaneEmitter Wide(B, Op, Lanes);
  auto Distances = map_to_vector(
      Wide.order(), [&](int64_t Lane) { return At[Loop] + (Loop == LaneLoop ? Lane : 0); });
  Value First = Wide.broadcast(Counters[Loop]).front();
  return arith::AddIOp::create(B, First,
                               arith::ConstantOp::create(B, B.getIndexVectorAttr(Distances)));
}

SmallVector<Value> Nest::emitLoops(bool Reductions, ValueRange Carried, Body Inner) {
  SmallVector<Value> Begins, Ends, Steps;
  for (auto [Loop, Each] : zip_equal(Loops, Pieces)) {
    if (Loop.Reduces == Reductions) {
      Begins.push_back(Each.Begin);
      Ends.push_back(Each.End);
      Steps.push_back(indexConstant(B, Each.Lanes * Each.Copies));
    }
  }
  auto Fill = [&](OpBuilder &, Location, ValueRange Values, ValueRange Current) {
    llvm::copy(Values, Reductions ? Counters.end() - Values.size() : Counters.begin());
    return Inner(Current);
  };
  return scf::buildLoopNest(B, B.getLoc(), Begins, Ends, Steps, Carried, Fill).results;
}

/// Takes the parts of one element of this operand from the front of a list.
static Parts take(ValueRange &List, Value Operand) {
  size_t Count = numParts(Operand.getType());
  return std::exchange(List, List.drop_front(Count)).take_front(Count);
}

SmallVector<Value> Nest::emitTerms(ValueRange Accumulators) {
  LaneEmitter Wide(B, Op, Lanes);
  std::map<std::pair<size_t, Position>, Parts> Loaded;
  SmallVector<Value> Next;
  for (const Position &At : Tile) {
    SmallVector<Parts> Arguments;
    for (auto [Index, Input] : llvm::enumerate(Op.getDpsInputs())) {
      Position Own = At;
      for (auto [Steps, Loop] : zip_equal(Own, Loops))
        Steps = Loop.Strides[Index] == 0 ? 0 : Steps;
      Parts &Element = Loaded[{Index, Own}];
      if (Element.empty())
        Element = Layouts[Index].Base ? Wide.load(strip(Index, Own)) : Wide.broadcast(Input);
      Arguments.push_back(Element);
    }
    for (Value Init : Op.getDpsInits())
      Arguments.push_back(take(Accumulators, Init));
    auto Counter = [&](unsigned Dim) { return counter(Dim, At); };
    for (const Parts &Yielded : Wide.emitBody(Arguments, Counter))
      append_range(Next, Yielded);
  }
  return Next;
}

void Nest::emitTile(Value Start) {
  // Where the lanes are terms of one sum, they start from zero, and are added up at the end.
  bool SumsLanes = LaneLoop && Loops[*LaneLoop].Reduces;
  LaneEmitter Results(B, Op, SumsLanes ? 1 : Lanes);
  SmallVector<Value> Before;
  for (const Position &At : Tile)
    for (OpOperand &Init : Op.getDpsInitsMutable())
      append_range(Before, Start ? Results.broadcast(Start)
                                 : Results.load(strip(Init.getOperandNumber(), At)));
  SmallVector<Value> Totals = Before;
  if (SumsLanes)
    for (Value &Total : Totals)
      Total = LaneEmitter(B, Op, Lanes)
                  .broadcast(constant(B, getElementTypeOrSelf(Total), -0.0))
                  .front();

  Totals = emitLoops(true, Totals, [&](ValueRange Current) { return emitTerms(Current); });

  if (SumsLanes) {
    for (auto [Total, Old] : zip_equal(Totals, Before)) {
      Value Sum = vector::ReductionOp::create(B, vector::CombiningKind::ADD, Total,
                                              arith::FastMathFlags::reassoc);
      Total = arith::AddFOp::create(B, Old, Results.broadcast(Sum).front());
    }
  }
  ValueRange Remaining = Totals;
  for (const Position &At : Tile)
    for (OpOperand &Init : Op.getDpsInitsMutable())
      Results.store(take(Remaining, Init.get()), strip(Init.getOperandNumber(), At));
}

void Nest::emit(Value Start) {
  for (auto [Loop, Each] : zip_equal(Loops, Pieces))
    if (Loop.Reduces && !Each.IsFirst)
      Start = {};
  emitLoops(false, {}, [&](ValueRange) {
    emitTile(Start);
    return SmallVector<Value>();
  });
}

static Layout layoutOf(Emitter &B, linalg::LinalgOp Op, OpOperand &Operand, const Schedule &Loops) {
  auto [Buffer, Map] = indexed(Op, Operand);
  if (!isa<MemRefType>(Buffer.getType()))
    return {};
  auto Metadata = memref::ExtractStridedMetadataOp::create(B, Buffer);
  Value Address = arith::IndexCastOp::create(
      B, B.getI64Type(), memref::ExtractAlignedPointerAsIndexOp::create(B, Buffer));
  auto Advance = [&](Value From, ArrayRef<int64_t> Steps) {
    for (auto [Step, Stride] : zip_equal(Steps, Metadata.getConstifiedMixedStrides()))
      if (Step != 0)
        From = B.createOrFold<arith::AddIOp>(
            From,
            B.createOrFold<arith::MulIOp>(getValueOrCreateConstantIndexOp(B, B.getLoc(), Stride),
                                          indexConstant(B, Step)));
    return From;
  };
  Value Offset =
      getValueOrCreateConstantIndexOp(B, B.getLoc(), Metadata.getConstifiedMixedOffset());
  Layout Found{LLVM::IntToPtrOp::create(B, LLVM::LLVMPointerType::get(B.getContext()), Address),
               Advance(Offset, Map.compose(SmallVector<int64_t>(Map.getNumDims()))),
               {}};
  for (const ScheduledLoop &Loop : Loops) {
    int64_t Stride = Loop.Strides[Operand.getOperandNumber()];
    Found.Strides.push_back(ShapedType::isDynamic(Stride)
                                ? Advance(indexConstant(B, 0), stepsOf(Map, Loop.Dim))
                                : indexConstant(B, Stride));
  }
  return Found;
}

static SmallVector<Piece> piecesOf(Emitter &B, linalg::LinalgOp Op, const ScheduledLoop &Loop) {
  Value Begin = indexConstant(B, 0);
  Value Size = ShapedType::isDynamic(Loop.Size)
                   ? getValueOrCreateConstantIndexOp(
                         B, B.getLoc(), Op.createLoopRanges(B, B.getLoc())[Loop.Dim].size)
                   : indexConstant(B, Loop.Size);

  SmallVector<std::pair<unsigned, unsigned>> Shapes = {
      {Loop.Lanes, Loop.Copies}, {Loop.Lanes, 1}, {1, 1}};
  if (ShapedType::isStatic(Loop.Size)) {
    Shapes[1].second = std::max<unsigned>(Loop.Size / Loop.Lanes % Loop.Copies, 1);
    Shapes.insert(Shapes.end() - 1,
                  {std::max(llvm::bit_floor<unsigned>(Loop.Size % Loop.Lanes), 1U), 1});
  }
  Shapes.erase(llvm::unique(Shapes), Shapes.end());
  SmallVector<Piece> Pieces;
  for (auto [Lanes, Copies] : Shapes) {
    Value Left = B.createOrFold<arith::RemUIOp>(B.createOrFold<arith::SubIOp>(Size, Begin),
                                                indexConstant(B, Lanes * Copies));
    Value End = B.createOrFold<arith::SubIOp>(Size, Left);
    if (!isEqualConstantIntOrValue(Begin, End))
      Pieces.push_back({std::exchange(Begin, End), End, Lanes, Copies, Pieces.empty()});
  }
  return Pieces;
}

/// The fill just before the generic, if the generic can start from its value in its stead.
static linalg::FillOp fillBefore(linalg::LinalgOp Op) {
  Operation *Before = Op->getPrevNode();
  while (Before && isMemoryEffectFree(Before))
    Before = Before->getPrevNode();
  auto Fill = dyn_cast_if_present<linalg::FillOp>(Before);
  Indexed Init = indexed(Op, *Op.getDpsInitOperand(0));
  bool Fits = Fill && Op.getNumDpsInits() == 1 && Fill.output() == Init.V &&
              Init.Map.isProjectedPermutation() && !is_contained(Op.getDpsInputs(), Init.V) &&
              Fill.value().getType() == getElementTypeOrSelf(Init.V);
  return Fits ? Fill : nullptr;
}

static bool hasSimpleOperands(linalg::LinalgOp Op) {
  auto IsSimple = [](Type Ty) {
    auto Buffer = dyn_cast<MemRefType>(Ty);
    return Buffer ? Buffer.isStrided() && !Buffer.getMemorySpace() : !isa<ShapedType>(Ty);
  };
  return (hasPlainResults(Op) || (Op.getNumDpsInits() == 1 && isSum(Op))) &&
         all_of(Op.getIndexingMapsArray(), isLinear) && all_of(Op->getOperandTypes(), IsSimple) &&
         !is_contained(Op.getStaticLoopRanges(), 0);
}

static bool isWorthACall(const Schedule &Loops) {
  constexpr int64_t FewestIterations = 256;
  int64_t Iterations = 1;
  for (const ScheduledLoop &Loop : Loops) {
    if (ShapedType::isDynamic(Loop.Size) || (Iterations *= Loop.Size) >= FewestIterations)
      return true;
  }
  return false;
}

/// Makes the generic read a copy of the input in the chosen order. Returns the copying generic.
static linalg::LinalgOp pack(linalg::GenericOp Op, Packing Chosen) {
  Emitter B(Op.getLoc(), Op);
  OpOperand &Input = Op->getOpOperand(Chosen.Input);
  SmallVector<AffineMap> Maps = Op.getIndexingMapsArray();
  AffineMap &Map = Maps[Chosen.Input];
  auto Order = llvm::to_vector(llvm::seq<int64_t>(Map.getNumResults()));
  auto *Moved = Order.begin() + *Map.getResultPosition(B.getAffineDimExpr(Chosen.Loop));
  std::rotate(Moved, Moved + 1, Order.end());
  Value Packed = memref::AllocOp::create(
      B, applyPermutation(memref::getMixedSizes(B, B.getLoc(), Input.get()), Order),
      getElementTypeOrSelf(Input.get()));
  auto Copy = linalg::TransposeOp::create(B, Input.get(), Packed, Order);
  Input.set(Packed);
  Map = AffineMap::getPermutationMap(Order, B.getContext()).compose(Map);
  Op.setIndexingMapsAttr(B.getAffineMapArrayAttr(Maps));
  B.setInsertionPointAfter(Op);
  memref::DeallocOp::create(B, Packed);
  return Copy;
}

static void vectorize(linalg::LinalgOp Op, unsigned VectorBits, Kernels &Shared) {
  std::optional<unsigned> PartBits = widestPartBits(Op);
  if (!PartBits || !hasSimpleOperands(Op))
    return;
  unsigned MaxLanes = std::max(VectorBits / *PartBits, 1U);
  linalg::FillOp Fill = fillBefore(Op);
  if (auto Generic = dyn_cast<linalg::GenericOp>(*Op))
    if (std::optional<Packing> Chosen = choosePacking(Op, MaxLanes))
      vectorize(pack(Generic, *Chosen), VectorBits, Shared);
  Schedule Loops = schedule(Op, MaxLanes);
  if (any_of(Loops, [](const ScheduledLoop &Loop) { return Loop.IsSerial; }))
    Fill = nullptr;

  Emitter B(Op.getLoc(), Op);
  auto Layouts = map_to_vector(Op->getOpOperands(),
                               [&](OpOperand &Operand) { return layoutOf(B, Op, Operand, Loops); });
  SmallVector<SmallVector<Piece>> Choices = {{}};
  for (const ScheduledLoop &Loop : Loops) {
    SmallVector<Piece> Pieces = piecesOf(B, Op, Loop);
    for (const SmallVector<Piece> &Outer : std::exchange(Choices, {}))
      for (const Piece &Each : Pieces)
        Choices.emplace_back(Outer).push_back(Each);
  }
  auto EmitNests = [&] {
    for (ArrayRef<Piece> Pieces : Choices)
      Nest(B, Op, Loops, Layouts, Pieces).emit(Fill ? Fill.value() : Value());
  };
  if (isWorthACall(Loops))
    Shared.emitCall(B, EmitNests);
  else
    EmitNests();
  Op->erase();
  if (Fill)
    Fill.erase();
}

void vectorize(ModuleOp Module, unsigned VectorBits) {
  // A strided memref.copy would call MLIR's run-time library.
  Module.walk([](memref::CopyOp Copy) {
    if (isa<MemRefType>(Copy.getSource().getType()) && isa<MemRefType>(Copy.getTarget().getType()))
      IRRewriter(Copy).replaceOpWithNewOp<linalg::CopyOp>(Copy, Copy.getSource(), Copy.getTarget());
  });
  Kernels Shared;
  // Fills go last, as the operations that follow them absorb most.
  Module.walk([&](linalg::LinalgOp Op) {
    if (!isa<linalg::FillOp>(Op))
      vectorize(Op, VectorBits, Shared);
  });
  Module.walk([&](linalg::FillOp Op) { vectorize(Op, VectorBits, Shared); });
}

} // namespace mlir::kinase
