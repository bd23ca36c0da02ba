#include "Rewrites/Reassembly.h"

#include "Rules/BitOperations.h"
#include "Support/Marks.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

namespace {
/// A load of a part of an active float.
struct PieceLoad {
  LoadInst *Load;
  Address From;
  uint64_t Bytes, FloatBytes;
};
} // namespace

/// The nodes in which floats lie whole and aligned, and not only as pieces on their way.
static BitVector findHomesOfFloats(const TypeAnalysis &Types) {
  BitVector Homes(Types.graph().nodeCount()), Packed = Homes;
  for (Site S : Types.tree().sites()) {
    const Instruction &I = S.instruction();
    if (!isa<LoadInst, StoreInst>(I))
      continue;
    Address A = Types.of(*S.In, getLoadStorePointerOperand(&I)).Target;
    Type *Ty = getLoadStoreType(&I);
    uint64_t Size = Ty->isFPOrFPVectorTy() ? Ty->getScalarSizeInBits() / 8 : 0;
    if (A && Size && getLoadStoreAlignment(&I) < Size && A.Offset % Size)
      Packed.set(A.Node);
    else if (A && (Size || (Types.graph().node(A).Flags & Visible)))
      Homes.set(A.Node);
  }
  return Homes.reset(Packed);
}

static std::optional<PieceLoad> asPieceLoad(const ActivityAnalysis &Activity, Site S) {
  auto *Load = dyn_cast<LoadInst>(&S.instruction());
  if (!Load || !Load->isSimple() || !Load->getType()->isIntegerTy() ||
      marks::Reassembled.isOn(*Load) || !Activity.carrierOf(*S.In, Load).hasFloat())
    return std::nullopt;
  const TypeAnalysis &Types = Activity.types();
  Facets Floats = Types.of(*S.In, Load).Holds & AnyFloat;
  if (Floats != only(Single) && Floats != only(Double))
    return std::nullopt;
  PieceLoad Piece = {Load, Types.of(*S.In, Load->getPointerOperand()).Target,
                     Types.dataLayout().getTypeStoreSize(Load->getType()),
                     sizeOf(Floats == only(Single) ? Single : Double)};
  bool Divides = Piece.Bytes < Piece.FloatBytes && Piece.FloatBytes % Piece.Bytes == 0;
  return Piece.From && Divides ? std::optional(Piece) : std::nullopt;
}

static Value *loadWhole(IRBuilderBase &B, const PieceLoad &Piece, Value *Offset) {
  return B.CreateAlignedLoad(
      FixedVectorType::get(Piece.Load->getType(), Piece.FloatBytes / Piece.Bytes),
      B.CreatePtrAdd(Piece.Load->getPointerOperand(), B.CreateNeg(Offset)), Align(1));
}

/// The load stays, for a piece that has changed since the whole was loaded.
static void takeFrom(IRBuilderBase &B, const PieceLoad &Piece, Value *Whole, Value *Offset,
                     Value *IsWhole) {
  SmallVector<Use *> Uses(make_pointer_range(Piece.Load->uses()));
  Value *Taken = B.CreateExtractElement(Whole, B.CreateLShr(Offset, Log2_64(Piece.Bytes)));
  Value *Result = B.CreateSelect(
      B.CreateAnd(B.CreateFreeze(B.CreateICmpEQ(Taken, Piece.Load)), IsWhole), Taken, Piece.Load);
  for (Use *U : Uses)
    U->set(Result);
  marks::Reassembled.set(*Piece.Load);
}

/// For a loop that steps from piece to piece: each float is kept from its first piece to its last.
/// One that the loop covers only in part is left in pieces. `Last` is the address of the last
/// piece, or null if only the run tells.
static void reassembleInLoop(const PieceLoad &Piece, const Loop &L, bool Ascends, Value *Last) {
  IRBuilder<> B(Piece.Load->getNextNode());
  Value *Place = B.CreatePtrToInt(Piece.Load->getPointerOperand(), B.getInt64Ty());
  Value *Offset = B.CreateAnd(Place, Piece.FloatBytes - 1);
  Value *Fresh = loadWhole(B, Piece, Offset);
  uint64_t Rest = Piece.FloatBytes - Piece.Bytes;
  Value *IsFirst = B.CreateICmpEQ(Offset, B.getInt64(Ascends ? 0 : Rest));
  auto Keep = [&](Value *AtFirst) {
    PHINode *Kept = PHINode::Create(AtFirst->getType(), 2, "", L.getHeader()->begin());
    Value *Current = B.CreateSelect(IsFirst, AtFirst, Kept);
    Kept->addIncoming(Constant::getNullValue(AtFirst->getType()), L.getLoopPreheader());
    Kept->addIncoming(Current, L.getLoopLatch());
    return Current;
  };
  Value *Fits = B.getTrue();
  if (Last) {
    Last = B.CreatePtrToInt(Last, B.getInt64Ty());
    Fits = B.CreateICmpUGE(Ascends ? B.CreateSub(Last, Place) : B.CreateSub(Place, Last),
                           B.getInt64(Rest));
  }
  Value *Whole = Keep(Fresh);
  takeFrom(B, Piece, Whole, Offset, Keep(Fits));
}

static Value *lastAddress(const SCEVAddRecExpr &Steps, ScalarEvolution &SE) {
  const SCEV *Count = SE.getBackedgeTakenCount(Steps.getLoop());
  if (isa<SCEVCouldNotCompute>(Count))
    return nullptr;
  const SCEV *Last = Steps.evaluateAtIteration(
      SE.getTruncateOrZeroExtend(Count, Steps.getStepRecurrence(SE)->getType()), SE);
  Instruction *Before = Steps.getLoop()->getLoopPreheader()->getTerminator();
  SCEVExpander Expander(SE, "last");
  return Expander.isSafeToExpandAt(Last, Before) ? Expander.expandCodeFor(Last, nullptr, Before)
                                                 : nullptr;
}

/// For the loads in one block that cover one float.
static void reassembleInBlock(ArrayRef<PieceLoad> Pieces) {
  Value *Whole = nullptr;
  for (const PieceLoad &Piece : Pieces) {
    IRBuilder<> B(Piece.Load->getNextNode());
    Value *Offset = B.getInt64(residue(Piece.From.Offset, Piece.FloatBytes));
    Whole = Whole ? Whole : loadWhole(B, Piece, Offset);
    takeFrom(B, Piece, Whole, Offset, B.getTrue());
  }
}

/// Whether the loads take each piece of a float once.
static bool coverFloat(ArrayRef<PieceLoad> Pieces) {
  uint64_t Covered = 0, Total = 0;
  for (const PieceLoad &Piece : Pieces) {
    Covered |= maskTrailingOnes<uint64_t>(Piece.Bytes)
               << residue(Piece.From.Offset, Piece.FloatBytes);
    Total += Piece.Bytes == Pieces.front().Bytes ? Piece.Bytes : 0;
  }
  return Total == Pieces.front().FloatBytes && Covered == maskTrailingOnes<uint64_t>(Total);
}

static bool reassemble(const TypeAnalysis &Types, const Instance &In, ArrayRef<PieceLoad> Pieces,
                       FunctionAnalysisManager &Analyses) {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(In.Code.F);
  LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(In.Code.F);
  const DominatorTree &Dominators = Analyses.getResult<DominatorTreeAnalysis>(In.Code.F);
  // A float that is overwritten as it is read, as in a swap, has no gradient to be added to.
  auto IsWritten = [&](const Instruction &I, const PieceLoad &Piece) {
    return destinationOf(I) && Types.of(In, destinationOf(I)).Target.Node == Piece.From.Node;
  };
  SmallVector<std::function<void()>> Rewrites;
  MapVector<std::pair<const BasicBlock *, const SCEV *>, SmallVector<PieceLoad, 2>> ByFloat;
  for (const PieceLoad &Piece : Pieces) {
    BasicBlock *Block = Piece.Load->getParent();
    const SCEV *Place = SE.getSCEV(Piece.Load->getPointerOperand());
    const auto *Steps = dyn_cast<SCEVAddRecExpr>(Place);
    const auto *Step = Steps ? dyn_cast<SCEVConstant>(Steps->getStepRecurrence(SE)) : nullptr;
    const Loop *L = Loops[Block];
    if (Step && Steps->getLoop() == L && Step->getAPInt().abs() == Piece.Bytes) {
      if (L->isLoopSimplifyForm() && Dominators.dominates(Block, L->getLoopLatch()) &&
          none_of(*Block, [&](const Instruction &I) { return IsWritten(I, Piece); }))
        Rewrites.push_back([=, Last = lastAddress(*Steps, SE)] {
          reassembleInLoop(Piece, *L, !Step->getAPInt().isNegative(), Last);
        });
    } else if (Piece.From.Stride % Piece.FloatBytes == 0) {
      const SCEV *Back =
          SE.getConstant(APInt(64, -residue(Piece.From.Offset, Piece.FloatBytes), true));
      ByFloat[{Block, SE.getAddExpr(Place, Back)}].push_back(Piece);
    }
  }
  for (const auto &Entry : ByFloat) {
    ArrayRef<PieceLoad> Group = Entry.second;
    if (coverFloat(Group) &&
        none_of(make_range(Group.front().Load->getIterator(), Group.back().Load->getIterator()),
                [&](const Instruction &I) { return IsWritten(I, Group.front()); }))
      Rewrites.push_back([Group] { reassembleInBlock(Group); });
  }
  for (const std::function<void()> &Rewrite : Rewrites)
    Rewrite();
  Analyses.invalidate(In.Code.F, PreservedAnalyses::none());
  return !Rewrites.empty();
}

/// Where a float is loaded anew for each of its pieces, takes them all from the first load.
static bool shareLoads(const ActivityAnalysis &Activity, const Instance &In,
                       FunctionAnalysisManager &Analyses) {
  const TypeAnalysis &Types = Activity.types();
  DenseMap<std::pair<const SCEV *, Type *>, std::pair<Instruction *, unsigned>> Firsts;
  bool Changed = false;
  for (Instruction *Bits : In.Code.Instructions) {
    if (const Value *Destination = destinationOf(*Bits); Destination && !Firsts.empty())
      for (auto &[Place, First] : make_early_inc_range(Firsts))
        if (First.second == Types.of(In, Destination).Target.Node)
          Firsts.erase(Place);
    auto *Load = dyn_cast<LoadInst>(isa<BitCastInst>(Bits) ? Bits->getOperand(0) : Bits);
    Type *FloatTy = Load && Bits->getType()->isIntegerTy() && Bits->hasOneUse()
                        ? Activity.carrierOf(In, Bits).FloatTy
                        : nullptr;
    if (!FloatTy || !FloatTy->isFloatingPointTy() || !Load->isSimple() ||
        Load->getParent() != Bits->getParent())
      continue;
    Use &Piece = *Bits->use_begin();
    if (!widthOfPiece(Piece, FloatTy) && !isa<LShrOperator>(Piece.getUser()))
      continue;
    ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(In.Code.F);
    auto &[First, Node] = Firsts[{SE.getSCEV(Load->getPointerOperand()), Bits->getType()}];
    if (!First || First->getParent() != Bits->getParent()) {
      First = Bits;
      Node = Types.of(In, Load->getPointerOperand()).Target.Node;
      continue;
    }
    IRBuilder<> B(Bits->getNextNode());
    Piece.set(B.CreateSelect(B.CreateFreeze(B.CreateICmpEQ(First, Bits)), First, Bits));
    Changed = true;
  }
  return Changed;
}

/// Brings pieces that were hoisted back into the loop that uses them. Its iterations then add up
/// the gradients of whole floats.
static bool sinkPieces(const ActivityAnalysis &Activity, const Instance &In,
                       FunctionAnalysisManager &Analyses) {
  auto IsPiece = [&](const Value *V) {
    return isa<CastInst, BinaryOperator>(V) && V->getType()->isIntegerTy() &&
           Activity.carrierOf(In, V).hasFloat();
  };
  if (none_of(In.Code.Instructions, [&](Value *V) { return isa<TruncInst>(V) && IsPiece(V); }))
    return false;
  LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(In.Code.F);
  DenseMap<std::pair<const Loop *, Value *>, Instruction *> Sunk;
  DenseMap<const Loop *, BasicBlock::iterator> Tops;
  std::function<Value *(const Loop &, Value *)> Sink = [&](const Loop &L, Value *V) -> Value * {
    if (!IsPiece(V) || !L.isLoopInvariant(V))
      return V;
    if (Instruction *Known = Sunk.lookup({&L, V}))
      return Known;
    Instruction *Copy = cast<Instruction>(V)->clone();
    for (Use &Operand : Copy->operands())
      Operand.set(Sink(L, Operand));
    Copy->insertBefore(Tops.try_emplace(&L, L.getHeader()->getFirstInsertionPt()).first->second);
    return Sunk[{&L, V}] = Copy;
  };
  for (Instruction *I : In.Code.Instructions)
    if (const Loop *L = isa<PHINode>(I) ? nullptr : Loops[I->getParent()])
      for (Use &Operand : I->operands())
        Operand.set(Sink(*L, Operand));
  return !Sunk.empty();
}

bool reassemblePieces(const ActivityAnalysis &Activity, FunctionAnalysisManager &Analyses) {
  const TypeAnalysis &Types = Activity.types();
  if (Types.tree().config().M != Mode::Reverse)
    return false;
  BitVector Homes = findHomesOfFloats(Types);
  SmallPtrSet<const Function *, 4> Changed;
  for (const Instance &In : Types.tree().instances()) {
    if (Changed.contains(&In.Code.F))
      continue;
    SmallVector<PieceLoad> Pieces;
    for (unsigned Index : seq<unsigned>(In.Code.Instructions.size()))
      if (std::optional<PieceLoad> Piece = asPieceLoad(Activity, {&In, Index});
          Piece && Homes[Piece->From.Node])
        Pieces.push_back(*Piece);
    if (sinkPieces(Activity, In, Analyses) || shareLoads(Activity, In, Analyses) ||
        (!Pieces.empty() && reassemble(Types, In, Pieces, Analyses)))
      Changed.insert(&In.Code.F);
  }
  return !Changed.empty();
}

} // namespace kinase
