#include "Loops/Summary.h"

#include "Support/Compat.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

Value *startValue(const PHINode &Phi, const Loop &L) {
  return Phi.getIncomingValueForBlock(L.getLoopPreheader());
}

Value *nextValue(const PHINode &Phi, const Loop &L) {
  return Phi.getIncomingValueForBlock(L.getLoopLatch());
}

const SCEVAddRecExpr *recurrenceOf(const SCEV *S, const Loop &L) {
  const auto *Steps = dyn_cast<SCEVAddRecExpr>(S);
  return Steps && Steps->isAffine() && Steps->getLoop() == &L ? Steps : nullptr;
}

const SCEVAddRecExpr *recurrenceOf(Value *V, const Loop &L, ScalarEvolution &SE) {
  return SE.isSCEVable(V->getType()) ? recurrenceOf(SE.getSCEV(V), L) : nullptr;
}

bool isKnownOnEntry(const SCEV *S, const Loop &L, ScalarEvolution &SE) {
  return L.getLoopPreheader() && !isa<SCEVCouldNotCompute>(S) && SE.isLoopInvariant(S, &L) &&
         SCEVExpander(SE, "").isSafeToExpandAt(S, L.getLoopPreheader()->getTerminator());
}

Value *expandOnEntry(const SCEV *S, const Loop &L, ScalarEvolution &SE) {
  return SCEVExpander(SE, "entry").expandCodeFor(S, nullptr, L.getLoopPreheader()->getTerminator());
}

std::optional<AffineAddress> affineOf(Value *V, const Loop &L, ScalarEvolution &SE) {
  const SCEV *S = SE.getSCEV(V);
  if (const SCEVAddRecExpr *Steps = recurrenceOf(S, L))
    return AffineAddress{Steps->getStart(), Steps->getOperand(1)};
  if (!SE.isLoopInvariant(S, &L))
    return std::nullopt;
  return AffineAddress{S, SE.getZero(SE.getEffectiveSCEVType(V->getType()))};
}

static bool passesSumOn(const Instruction &I, const Reduction &Chain) {
  auto Holds = [&](unsigned Index) {
    return Chain.contains(dyn_cast<Instruction>(I.getOperand(Index)));
  };
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
    return Call->getIntrinsicID() == Intrinsic::fmuladd && !Holds(0) && !Holds(1);
  switch (I.getOpcode()) {
  case Instruction::FAdd:
    return Holds(0) != Holds(1);
  case Instruction::FSub:
    return !Holds(1);
  case Instruction::Select:
    return Holds(1) && Holds(2);
  case Instruction::PHI:
    return all_of(seq(I.getNumOperands()), Holds);
  default:
    return false;
  }
}

Reduction findReduction(PHINode &Phi, const Loop &L) {
  if (!Phi.getType()->isFPOrFPVectorTy() || !L.getLoopLatch())
    return {};
  Value *Total = nextValue(Phi, L);
  Reduction Chain;
  Chain.insert(&Phi);
  for (size_t Next = 0; Next < Chain.size(); Next++)
    for (User *U : Chain[Next]->users()) {
      auto *I = cast<Instruction>(U);
      if (L.contains(I))
        Chain.insert(I);
      else if (Chain[Next] != Total)
        return {};
    }
  bool IsSum = Chain.contains(dyn_cast<Instruction>(Total)) &&
               all_of(drop_begin(Chain), [&](Instruction *I) { return passesSumOn(*I, Chain); });
  return IsSum ? Chain : Reduction();
}

LoopSummary::LoopSummary(const Loop &L, ScalarEvolution &SE) : L(L), SE(SE) {
  BasicBlock *Latch = L.getLoopLatch();
  if (L.isLoopSimplifyForm() && L.isLoopExiting(Latch) && isa<BranchInst>(Latch->getTerminator())) {
    Instruction *Test = Latch->getTerminator();
    Exit = Test->getSuccessor(Test->getSuccessor(0) == L.getHeader());
    LeavesOnlyAtLatch = L.getExitingBlock() == Latch;
    if (const SCEV *Count = SE.getExitCount(&L, Latch); !isa<SCEVCouldNotCompute>(Count))
      Last = Count;
  }
  for (PHINode &Phi : L.getHeader()->phis()) {
    const SCEVAddRecExpr *Steps = recurrenceOf(&Phi, L, SE);
    if (Steps && isKnownOnEntry(Steps->getOperand(1)))
      Inductions[&Phi] = Steps->getOperand(1);
    else if (Reduction Sum = findReduction(Phi, L); !Sum.empty())
      Reductions[&Phi] = std::move(Sum);
    else
      Recurrences.push_back(&Phi);
  }
}

bool LoopSummary::isTotal(const PHINode &Result) const {
  return Result.getNumIncomingValues() == 1 && Result.getIncomingBlock(0) == L.getLoopLatch() &&
         any_of(make_first_range(Reductions),
                [&](PHINode *Sum) { return nextOf(Sum) == Result.getIncomingValue(0); });
}

bool LoopSummary::carriesOnlyReductions(function_ref<bool(const Value *)> Matters) const {
  return Exit && none_of(Recurrences, Matters) && all_of(Exit->phis(), [&](PHINode &Result) {
           return !Matters(&Result) || isTotal(Result);
         });
}

std::optional<AffineAddress> LoopSummary::addressOf(Instruction &Access) const {
  return affineOf(getLoadStorePointerOperand(&Access), L, SE);
}

static std::optional<int64_t> smallConstant(const SCEV *S) {
  constexpr unsigned MostBits = 24;
  const auto *Known = dyn_cast<SCEVConstant>(S);
  if (!Known || !Known->getAPInt().isSignedIntN(MostBits))
    return std::nullopt;
  return Known->getAPInt().getSExtValue();
}

SmallVector<Stream> LoopSummary::streamsOf(ArrayRef<Instruction *> Accesses) const {
  SmallVector<Stream> All;
  auto Add = [&](Instruction *I) {
    std::optional<AffineAddress> Address = addressOf(*I);
    std::optional<int64_t> Step = Address ? smallConstant(Address->Step) : std::nullopt;
    if (!Step || !isKnownOnEntry(Address->Start))
      return All.push_back({nullptr, 0, {{I, 0}}});
    for (Stream &S : All)
      if (S.Start && S.Step == *Step)
        if (std::optional<int64_t> Offset = smallConstant(SE.getMinusSCEV(Address->Start, S.Start)))
          return S.Accesses.push_back({I, *Offset});
    All.push_back({Address->Start, *Step, {{I, 0}}});
  };
  for_each(Accesses, Add);
  return All;
}

static bool mayMeet(const Stream &One, const Stream &Other, AAResults &Aliases) {
  // Only what holds of whole objects holds across iterations.
  auto Anywhere = [](const Instruction *I) {
    return MemoryLocation::getBeforeOrAfter(getLoadStorePointerOperand(I), I->getAAMetadata());
  };
  for (const Stream::Access &A : One.Accesses)
    for (const Stream::Access &B : Other.Accesses)
      if ((One.writes() || Other.writes()) && !Aliases.isNoAlias(Anywhere(A.I), Anywhere(B.I)))
        return true;
  return false;
}

SmallVector<Stream> LoopSummary::separableStreams(AAResults &Aliases) const {
  constexpr size_t MostAccesses = 96, MostPairs = 64;
  if (L.getNumBlocks() != 1 || !isCounted())
    return {};
  SmallVector<Instruction *> Accesses;
  for (Instruction &I : *L.getHeader())
    if (isa<LoadInst, StoreInst>(I) && !I.isVolatile() && !I.isAtomic() &&
        Accesses.size() < MostAccesses)
      Accesses.push_back(&I);
    else if (I.mayReadOrWriteMemory() || I.mayThrow())
      return {};

  SmallVector<Stream> All = streamsOf(Accesses);
  size_t Pairs = 0;
  for (unsigned One : seq<unsigned>(All.size()))
    for (unsigned Other : seq(One))
      if (mayMeet(All[One], All[Other], Aliases)) {
        if (!All[One].Start || !All[Other].Start || ++Pairs > MostPairs)
          return {};
        All[One].Rivals.push_back(Other);
        All[Other].Rivals.push_back(One);
      }
  return All;
}

bool Stream::writes() const {
  return any_of(Accesses, [](const Access &A) { return isa<StoreInst>(A.I); });
}

std::pair<int64_t, int64_t> Stream::extent() const {
  int64_t First = 0, End = 0;
  for (auto [I, Offset] : Accesses) {
    First = std::min(First, Offset);
    End = std::max<int64_t>(
        End, Offset + I->getDataLayout().getTypeStoreSize(getLoadStoreType(I)).getFixedValue());
  }
  return {First, End};
}

bool Stream::linksIterations() const {
  return writes() && extent().second - extent().first > std::abs(Step);
}

PHINode *createCounter(const Loop &L, Type *Ty, const Twine &Name, bool NoSignedWrap) {
  PHINode *Counter = PHINode::Create(Ty, 2, Name, L.getHeader()->begin());
  Value *Next = IRBuilder<>(L.getLoopLatch()->getTerminator())
                    .CreateAdd(Counter, ConstantInt::get(Ty, 1), "", /*HasNUW=*/true, NoSignedWrap);
  for (BasicBlock *From : predecessors(L.getHeader()))
    Counter->addIncoming(L.contains(From) ? Next : ConstantInt::get(Ty, 0), From);
  return Counter;
}

Value *advance(IRBuilderBase &B, Value *Start, Value *Step, Value *Count, bool NoSignedWrap) {
  Value *Distance = B.CreateMul(B.CreateZExtOrTrunc(Count, Step->getType()), Step);
  return Start->getType()->isPointerTy() ? B.CreatePtrAdd(Start, Distance)
                                         : B.CreateAdd(Start, Distance, "", false, NoSignedWrap);
}

} // namespace kinase
