#include "Loops/Summary.h"

#include "Support/Compat.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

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
  Value *Total = Phi.getIncomingValueForBlock(L.getLoopLatch());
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

/// Null unless the value advances by a fixed step in the loop.
static const SCEVAddRecExpr *recurrenceOf(Value *V, const Loop &L, ScalarEvolution &SE) {
  const auto *Steps =
      SE.isSCEVable(V->getType()) ? dyn_cast<SCEVAddRecExpr>(SE.getSCEV(V)) : nullptr;
  return Steps && Steps->isAffine() && Steps->getLoop() == &L ? Steps : nullptr;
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

bool LoopSummary::isKnownOnEntry(const SCEV *S) const {
  return L.getLoopPreheader() && SE.isLoopInvariant(S, &L) &&
         SCEVExpander(SE, "").isSafeToExpandAt(S, entry());
}

Value *LoopSummary::expand(const SCEV *S) const {
  return SCEVExpander(SE, "entry").expandCodeFor(S, nullptr, entry());
}

Value *LoopSummary::firstOf(const PHINode *Phi) const {
  return Phi->getIncomingValueForBlock(L.getLoopPreheader());
}

Value *LoopSummary::nextOf(const PHINode *Phi) const {
  return Phi->getIncomingValueForBlock(L.getLoopLatch());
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
  Value *Pointer = getLoadStorePointerOperand(&Access);
  if (const SCEVAddRecExpr *Places = recurrenceOf(Pointer, L, SE))
    return AffineAddress{Places->getStart(), Places->getOperand(1)};
  const SCEV *Place = SE.getSCEV(Pointer);
  if (!SE.isLoopInvariant(Place, &L))
    return std::nullopt;
  return AffineAddress{Place, SE.getZero(SE.getEffectiveSCEVType(Pointer->getType()))};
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

Value *advance(IRBuilderBase &B, Value *Start, Value *Step, Value *Count, bool NoSignedWrap) {
  Value *Distance = B.CreateMul(B.CreateZExtOrTrunc(Count, Step->getType()), Step);
  return Start->getType()->isPointerTy() ? B.CreatePtrAdd(Start, Distance)
                                         : B.CreateAdd(Start, Distance, "", false, NoSignedWrap);
}

} // namespace kinase
