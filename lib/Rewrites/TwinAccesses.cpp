// Asking the table is slow, and may move all twins. So loads and stores are gathered in *groups*,
// between whose members nothing else asks: a whole innermost loop, or a stretch of a block. A group
// first covers all the ranges that its members touch, and then finds where each of them lies.
#include "Rewrites/TwinAccesses.h"

#include "Core/Intrinsics.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

static int64_t bytesOfFloat(Type *Ty) { return static_cast<int64_t>(sizeOf(facetOf(Ty))); }

static Value *keyOf(IRBuilderBase &B, Value *Pointer, Type *Ty) {
  return B.CreateLShr(B.CreatePtrToInt(Pointer, B.getInt64Ty()), Log2_64(bytesOfFloat(Ty)));
}

static void coverTwins(IRBuilderBase &B, const TwinTable &Table, Value *Key, Value *Count) {
  B.CreateCall(Table.Routines.Cover, {Table.Handle, Key, Count});
}

static Value *findTwin(IRBuilderBase &B, const TwinTable &Table, Value *Key) {
  return B.CreateCall(Table.Routines.Find, {Table.Handle, Key});
}

/// How many floats a load or a store moves.
static int64_t floatCountOf(const BorrowedAccess &A) {
  auto Bytes = static_cast<int64_t>(A.I->getDataLayout().getTypeStoreSize(getLoadStoreType(A.I)));
  return divideCeilSigned(Bytes, bytesOfFloat(A.Places.front().Ty));
}

/// The value `Read`, with the derivative of what lies at `Twin`.
static Value *createTwinRead(IRBuilderBase &B, Value *Read, Value *Twin) {
  Type *Ty = Read->getType();
  Align Alignment = B.GetInsertBlock()->getDataLayout().getABITypeAlign(Ty->getScalarType());
  auto *Graft = cast<CallInst>(createGraft(B, Read, B.CreateAlignedLoad(Ty, Twin, Alignment)));
  marks::TwinRead.set(*Graft);
  return Graft;
}

/// What a load or a copy has read, with its derivative.
static Value *withDerivative(IRBuilderBase &B, const BorrowedAccess &A, Value *Read, Value *Twin) {
  Value *Twinned = createTwinRead(B, Read, Twin);
  if (!A.IsMixed)
    return Twinned;
  Value *Source = A.I->getOperand(isa<LoadInst>(A.I) ? 0 : 1);
  marks::FallsBackOnTwins.set(*A.I);
  return B.CreateSelect(createShadowTest(B, Source), Read, Twinned);
}

static void twinLoadOrStore(IRBuilderBase &B, const BorrowedAccess &A, Value *Twin) {
  Type *Own = getLoadStoreType(A.I), *FloatTy = A.Places.front().Ty;
  Type *Floats = Own->isFPOrFPVectorTy() ? Own
                 : floatCountOf(A) == 1  ? FloatTy
                                         : FixedVectorType::get(FloatTy, floatCountOf(A));
  if (A.Writes)
    return marks::TwinWrite.set(
        *B.CreateAlignedStore(B.CreateBitCast(A.I->getOperand(0), Floats), Twin,
                              A.I->getDataLayout().getABITypeAlign(FloatTy)));
  wrapUses(*A.I, [&](IRBuilderBase &At) {
    return At.CreateBitCast(withDerivative(At, A, At.CreateBitCast(A.I, Floats), Twin), Own);
  });
}

namespace {
/// The floats from `Low` up to `High` past an address, which moves on by `Step` bytes in each
/// iteration.
struct TwinRange {
  Type *Ty;
  const SCEV *Start, *Step;
  int64_t Low, High;
  /// Each with its distance from the address, in floats.
  SmallVector<std::pair<const BorrowedAccess *, int64_t>, 2> Members = {};
};

struct TwinGroup {
  /// The table is asked just before this.
  Instruction *Head;
  /// Null for a stretch of a block.
  Loop *L;
  SmallVector<TwinRange, 2> Ranges = {};
};

class Grouper {
public:
  Grouper(Function &F, ArrayRef<BorrowedAccess> Accesses,
          const SmallPtrSetImpl<const Instruction *> &Borrowers, FunctionAnalysisManager &Analyses);
  void emit(const TwinTables &Tables);

private:
  bool interrupts(const Instruction &I) const {
    return Borrowers.contains(&I) || (Planned.contains(&I) && isa<CallBase>(I));
  }
  bool isKnownAt(const SCEV *S, const Instruction &Head) const;
  bool join(TwinGroup &G, const BorrowedAccess &A, const SCEV *Start, const SCEV *Step) const;
  bool joinLoop(TwinGroup &G, const BorrowedAccess &A) const;
  bool groupLoop(Loop &L);
  void groupBlock(BasicBlock &Block);
  void emitGroup(const TwinGroup &G, const TwinTables &Tables);

  ScalarEvolution &SE;
  const DominatorTree &Dominators;
  const SmallPtrSetImpl<const Instruction *> &Borrowers;
  SCEVExpander Expander;
  DenseMap<const Instruction *, const BorrowedAccess *> Planned;
  std::vector<TwinGroup> Groups;
  /// The twin of each load and store.
  SmallVector<std::pair<const BorrowedAccess *, Value *>> Twins;
};
} // namespace

bool Grouper::isKnownAt(const SCEV *S, const Instruction &Head) const {
  return Expander.isSafeToExpand(S) && !SCEVExprContains(S, [&](const SCEV *Part) {
           if (const auto *Steps = dyn_cast<SCEVAddRecExpr>(Part))
             return !Steps->getLoop()->contains(&Head);
           return isa<SCEVUnknown>(Part) &&
                  !Dominators.dominates(cast<SCEVUnknown>(Part)->getValue(), &Head);
         });
}

bool Grouper::join(TwinGroup &G, const BorrowedAccess &A, const SCEV *Start,
                   const SCEV *Step) const {
  constexpr int64_t FarthestNeighbour = 1024;
  Type *Ty = A.Places.front().Ty;
  for (TwinRange &R : G.Ranges) {
    const auto *Gap = R.Ty == Ty && R.Step == Step && R.Start->getType() == Start->getType()
                          ? dyn_cast<SCEVConstant>(SE.getMinusSCEV(Start, R.Start))
                          : nullptr;
    int64_t Bytes = Gap ? Gap->getAPInt().getSExtValue() : 0, Distance = Bytes / bytesOfFloat(Ty);
    if (!Gap || Bytes % bytesOfFloat(Ty) != 0 || Distance < R.Low - FarthestNeighbour ||
        Distance > R.High + FarthestNeighbour)
      continue;
    R.Low = std::min(R.Low, Distance);
    R.High = std::max(R.High, Distance + floatCountOf(A));
    R.Members.emplace_back(&A, Distance);
    return true;
  }
  if (!isKnownAt(Start, *G.Head) || !isKnownAt(Step, *G.Head))
    return false;
  G.Ranges.push_back({Ty, Start, Step, 0, floatCountOf(A), {{&A, 0}}});
  return true;
}

bool Grouper::joinLoop(TwinGroup &G, const BorrowedAccess &A) const {
  constexpr uint64_t LongestIdleStep = 64;
  const SCEV *Place = SE.getSCEV(getLoadStorePointerOperand(A.I));
  if (SE.isLoopInvariant(Place, G.L))
    return join(G, A, Place, SE.getZero(Type::getInt64Ty(A.I->getContext())));
  const auto *Steps = dyn_cast<SCEVAddRecExpr>(Place);
  if (!Steps || Steps->getLoop() != G.L || !Steps->isAffine())
    return false;
  const SCEV *Step = Steps->getStepRecurrence(SE);
  // The range of an access that may be skipped need not lie in any object.
  bool IsBounded =
      Dominators.dominates(A.I->getParent(), G.L->getLoopLatch()) ||
      (isa<SCEVConstant>(Step) && cast<SCEVConstant>(Step)->getAPInt().abs().ule(LongestIdleStep));
  return IsBounded && SE.getMinTrailingZeros(Step) >= Log2_64(bytesOfFloat(A.Places.front().Ty)) &&
         join(G, A, Steps->getStart(), Step);
}

bool Grouper::groupLoop(Loop &L) {
  if (!L.isInnermost() || !L.isLoopSimplifyForm())
    return false;
  TwinGroup G = {L.getLoopPreheader()->getTerminator(), &L};
  const SCEV *Last = SE.getBackedgeTakenCount(&L);
  if (isa<SCEVCouldNotCompute>(Last) || !isKnownAt(Last, *G.Head))
    return false;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (interrupts(I) || (Planned.contains(&I) && !joinLoop(G, *Planned[&I])))
        return false;
  if (!G.Ranges.empty())
    Groups.push_back(std::move(G));
  return true;
}

void Grouper::groupBlock(BasicBlock &Block) {
  const SCEV *Still = SE.getZero(Type::getInt64Ty(Block.getContext()));
  bool IsOpen = false;
  for (Instruction &I : Block) {
    IsOpen &= !interrupts(I);
    if (interrupts(I) || !Planned.contains(&I))
      continue;
    const BorrowedAccess &A = *Planned[&I];
    Value *Pointer = getLoadStorePointerOperand(&I);
    if (IsOpen && join(Groups.back(), A, SE.getSCEV(Pointer), Still))
      continue;
    IsOpen = true;
    if (!join(Groups.emplace_back(TwinGroup{&I, nullptr}), A, SE.getSCEV(Pointer), Still))
      join(Groups.back(), A, SE.getUnknown(Pointer), Still);
  }
}

Grouper::Grouper(Function &F, ArrayRef<BorrowedAccess> Accesses,
                 const SmallPtrSetImpl<const Instruction *> &Borrowers,
                 FunctionAnalysisManager &Analyses)
    : SE(Analyses.getResult<ScalarEvolutionAnalysis>(F)),
      Dominators(Analyses.getResult<DominatorTreeAnalysis>(F)), Borrowers(Borrowers),
      Expander(SE, "twin") {
  for (const BorrowedAccess &A : Accesses)
    Planned[A.I] = &A;
  LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(F);
  SmallPtrSet<const Loop *, 8> Whole;
  for (Loop *L : Loops.getLoopsInPreorder())
    if (groupLoop(*L))
      Whole.insert(L);
  for (BasicBlock &Block : F)
    if (!Whole.contains(Loops[&Block]))
      groupBlock(Block);
}

void Grouper::emitGroup(const TwinGroup &G, const TwinTables &Tables) {
  IRBuilder<> B(G.Head);
  Type *Word = B.getInt64Ty();
  auto Expand = [&](const SCEV *S) { return Expander.expandCodeFor(S, S->getType(), G.Head); };
  Value *Last =
      G.L ? Expand(SE.getTruncateOrZeroExtend(SE.getBackedgeTakenCount(G.L), Word)) : B.getInt64(0);
  Values Keys, Steps;
  for (const TwinRange &R : G.Ranges) {
    Keys.push_back(B.CreateAdd(keyOf(B, Expand(R.Start), R.Ty), B.getInt64(R.Low)));
    Steps.push_back(B.CreateAShr(Expand(R.Step), Log2_64(bytesOfFloat(R.Ty))));
    Value *Descends = B.CreateIsNeg(Steps.back()), *Way = B.CreateMul(Last, Steps.back());
    coverTwins(
        B, Tables.at(R.Ty), B.CreateAdd(Keys.back(), B.CreateSelect(Descends, Way, B.getInt64(0))),
        B.CreateAdd(B.CreateSelect(Descends, B.CreateNeg(Way), Way), B.getInt64(R.High - R.Low)));
  }
  Value *Iteration =
      G.L ? Expander.expandCodeFor(
                SE.getAddRecExpr(SE.getZero(Word), SE.getOne(Word), G.L, SCEV::FlagNSW), Word,
                &*G.L->getHeader()->getFirstInsertionPt())
          : B.getInt64(0);
  for (auto [R, Key, Step] : zip(G.Ranges, Keys, Steps)) {
    Value *First = findTwin(B, Tables.at(R.Ty), Key);
    for (auto [A, Distance] : R.Members) {
      IRBuilder<> At(A->I);
      Value *Moved = R.Step->isZero() ? At.getInt64(0) : At.CreateNSWMul(Iteration, Step);
      Twins.emplace_back(
          A,
          At.CreateInBoundsGEP(R.Ty, First, At.CreateNSWAdd(Moved, At.getInt64(Distance - R.Low))));
    }
  }
}

void Grouper::emit(const TwinTables &Tables) {
  for (const TwinGroup &G : Groups)
    emitGroup(G, Tables);
  for (auto [A, Twin] : Twins) {
    IRBuilder<> B(A->I->getContext());
    setInsertPointAfter(B, *A->I);
    twinLoadOrStore(B, *A, Twin);
  }
}

/// Moves the floats of a copy of which only one end is borrowed, one by one.
static void twinOneEnd(IRBuilderBase &B, const BorrowedAccess &A, const FloatPlace &P, Value *Twins,
                       Value *Bytes) {
  auto &Copy = *cast<MemTransferInst>(A.I);
  Instruction *Next = &*B.GetInsertPoint();
  Value *Index = B.getInt64(0);
  if (P.Stride || !isa<Constant>(Bytes)) {
    Value *End = B.getInt64(P.Offset + bytesOfFloat(P.Ty));
    B.SetInsertPoint(SplitBlockAndInsertIfThen(B.CreateICmpUGE(Bytes, End), Next, false));
    if (P.Stride) {
      Value *Last = B.CreateUDiv(B.CreateSub(Bytes, End), B.getInt64(P.Stride));
      auto [Body, Counter] =
          SplitBlockAndInsertSimpleForLoop(B.CreateAdd(Last, B.getInt64(1)), B.GetInsertPoint());
      B.SetInsertPoint(Body);
      Index = Counter;
    }
    B.SetCurrentDebugLocation(Copy.getDebugLoc());
  }
  auto Place = [&](Value *Start) {
    Value *First = B.CreateInBoundsPtrAdd(Start, B.getInt64(P.Offset));
    return P.Stride ? B.CreateInBoundsGEP(ArrayType::get(B.getInt8Ty(), P.Stride), First, Index)
                    : First;
  };
  // A source with a shadow may have been overwritten, and its derivatives have been copied.
  Value *From = A.IsMixed ? Copy.getRawDest() : Copy.getRawSource();
  Value *Read = B.CreateAlignedLoad(P.Ty, Place(From), Align(1));
  if (A.Writes)
    marks::TwinWrite.set(*B.CreateStore(Read, Place(Twins)));
  else
    B.CreateAlignedStore(withDerivative(B, A, Read, Place(Twins)), Place(Copy.getRawDest()),
                         Align(1));
  B.SetInsertPoint(Next);
}

/// For a copy, a fill or a block of zeros.
static void twinBytes(const BorrowedAccess &A, const TwinTables &Tables) {
  IRBuilder<> B(A.I->getContext());
  setInsertPointAfter(B, *A.I);
  auto *Bulk = dyn_cast<MemIntrinsic>(A.I);
  auto *Copy = dyn_cast<MemTransferInst>(A.I);
  Value *To = Bulk ? Bulk->getRawDest() : A.I;
  Value *Bytes = Bulk ? B.CreateZExt(Bulk->getLength(), B.getInt64Ty())
                      : B.CreateSelect(B.CreateIsNull(To), B.getInt64(0),
                                       B.CreateMul(A.I->getOperand(0), A.I->getOperand(1)));
  SmallPtrSet<Type *, 2> Done;
  for (Type *Ty : map_range(A.Places, [](const FloatPlace &P) { return P.Ty; })) {
    if (!Done.insert(Ty).second)
      continue;
    unsigned Shift = Log2_64(bytesOfFloat(Ty));
    Value *Count = B.CreateLShr(Bytes, Shift);
    Values Ends;
    if (A.Writes)
      Ends.push_back(keyOf(B, To, Ty));
    if (A.Reads)
      Ends.push_back(keyOf(B, Copy->getRawSource(), Ty));
    for (Value *Key : Ends)
      coverTwins(B, Tables.at(Ty), Key, Count);
    for (Value *&End : Ends)
      End = findTwin(B, Tables.at(Ty), End);
    Align Alignment = A.I->getDataLayout().getABITypeAlign(Ty);
    if (!Copy)
      marks::TwinWrite.set(
          *B.CreateMemSet(Ends[0], B.getInt8(0), B.CreateShl(Count, Shift), Alignment));
    else if (A.Reads && A.Writes)
      marks::TwinWrite.set(
          *B.CreateMemMove(Ends[0], Alignment, Ends[1], Alignment, B.CreateShl(Count, Shift)));
    else
      for (const FloatPlace &P : A.Places)
        if (P.Ty == Ty)
          twinOneEnd(B, A, P, Ends[0], Bytes);
  }
  if (!A.Writes && !A.IsMixed)
    marks::TwinnedCopy.set(*cast<CallInst>(Copy));
}

/// The bytes that a call with a rule accesses through each argument.
static Values measureOperands(const BorrowedAccess &A, const Effects &Stated) {
  // The measuring code is not looked into, so it must not see the floats.
  auto *Blind = cast<CallBase>(A.I->clone());
  for (auto [Index, Does] : enumerate(Stated.Operands))
    if ((Does.Reads || Does.Writes) && Does.mayHoldFloats() && !Does.IsSingle)
      Blind->setArgOperand(Index, Constant::getNullValue(Blind->getArgOperand(Index)->getType()));
  Instruction *Before = A.I->getPrevNode();
  IRBuilder<> B(A.I);
  Values Sizes(map_range(A.Rule->emitExtents(B, *Blind),
                         [](const CallRule::Extent &Each) { return Each.Bytes; }));
  Blind->deleteValue();
  for (Instruction *I = A.I->getPrevNode(); I != Before; I = I->getPrevNode())
    if (isa<CallBase>(I) && !isa<IntrinsicInst>(I))
      marks::Inactive.set(*cast<CallBase>(I));
  return Sizes;
}

/// Gives twins the values of their floats, and leaves them their derivatives.
static void fillTwins(Instruction &Next, Type *Ty, Value *Twins, Value *Floats, Value *Count) {
  IRBuilder<> B(&Next);
  Instruction *Some =
      SplitBlockAndInsertIfThen(B.CreateIsNotNull(Count), Next.getIterator(), false);
  auto [Body, Index] = SplitBlockAndInsertSimpleForLoop(Count, Some->getIterator());
  B.SetInsertPoint(Body);
  B.SetCurrentDebugLocation(Next.getDebugLoc());
  Value *Twin = B.CreateInBoundsGEP(Ty, Twins, Index);
  B.CreateStore(createTwinRead(B, B.CreateLoad(Ty, B.CreateInBoundsGEP(Ty, Floats, Index)), Twin),
                Twin);
}

/// A rule needs values beside their derivatives, so the call is made on the twins themselves.
static void callOnTwins(const BorrowedAccess &A, const TwinTables &Tables) {
  auto &Call = *cast<CallBase>(A.I);
  Effects Stated = A.Rule->effectsOf(Call).value_or(Effects());
  Values Sizes = measureOperands(A, Stated), Keys, Counts;
  IRBuilder<> B(&Call);
  for (auto [P, Index] : zip(A.Places, A.Arguments)) {
    Keys.push_back(keyOf(B, Call.getArgOperand(Index), P.Ty));
    Counts.push_back(B.CreateLShr(Sizes[Index], Log2_64(bytesOfFloat(P.Ty))));
    coverTwins(B, Tables.at(P.Ty), Keys.back(), Counts.back());
  }
  for (auto [P, Index, Key, Count] : zip(A.Places, A.Arguments, Keys, Counts)) {
    B.SetInsertPoint(&Call);
    Value *Floats = Call.getArgOperand(Index), *Twins = findTwin(B, Tables.at(P.Ty), Key);
    fillTwins(Call, P.Ty, Twins, Floats, Count);
    Call.setArgOperand(Index, Twins);
    setInsertPointAfter(B, Call);
    if (Stated.Operands[Index].Writes)
      B.CreateMemCpy(Floats, Align(1), Twins, Align(1), Sizes[Index]);
  }
}

void addTwinAccesses(ArrayRef<BorrowedAccess> Accesses,
                     const SmallPtrSetImpl<const Instruction *> &Borrowers,
                     const TwinTables &Tables, FunctionAnalysisManager &Analyses) {
  Grouper(*Accesses.front().I->getFunction(), Accesses, Borrowers, Analyses).emit(Tables);
  for (const BorrowedAccess &A : Accesses)
    if (A.Rule)
      callOnTwins(A, Tables);
    else if (isa<CallBase>(A.I))
      twinBytes(A, Tables);
}

} // namespace kinase
