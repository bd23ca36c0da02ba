#include "Reverse/Streams.h"

#include "Support/Compat.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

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

/// Whether `Sum` is `Term` plus other terms, and all that uses `Term`.
static bool isSumOf(const Value *Sum, const Value *Term) {
  while (Term != Sum && Term->hasOneUse()) {
    const auto *Next = cast<Instruction>(Term->user_back());
    if (Next->getOpcode() != Instruction::FAdd || !Next->hasAllowReassoc())
      return false;
    Term = Next;
  }
  return Term == Sum && Sum->hasOneUse();
}

bool Stream::onlyAdds() const {
  SmallDenseMap<int64_t, const Instruction *> Loaded;
  for (auto [I, Offset] : Accesses) {
    const Instruction *Earlier = std::exchange(Loaded[Offset], isa<LoadInst>(I) ? I : nullptr);
    if (getLoadStoreType(I) != getLoadStoreType(Accesses.front().I) ||
        (isa<LoadInst>(I) ? Earlier != nullptr : !Earlier || !isSumOf(I->getOperand(0), Earlier)))
      return false;
  }
  return none_of(Loaded, [](const auto &Entry) { return Entry.second; });
}

static void add(Instruction &I, SmallVectorImpl<Stream> &All, const Loop &L, ScalarEvolution &SE) {
  constexpr unsigned MostBits = 24;
  auto Small = [](const SCEV *S) -> std::optional<int64_t> {
    const auto *Known = dyn_cast<SCEVConstant>(S);
    if (!Known || !Known->getAPInt().isSignedIntN(MostBits))
      return std::nullopt;
    return Known->getAPInt().getSExtValue();
  };
  const SCEV *Start = SE.getSCEV(getLoadStorePointerOperand(&I));
  std::optional<int64_t> Step = 0;
  if (const auto *Places = dyn_cast<SCEVAddRecExpr>(Start); Places && Places->getLoop() == &L) {
    Step = Small(Places->getStepRecurrence(SE));
    Start = Places->getStart();
  }
  if (!Step || !SE.isLoopInvariant(Start, &L) ||
      !SCEVExpander(SE, "").isSafeToExpandAt(Start, L.getLoopPreheader()->getTerminator()))
    return All.push_back({nullptr, 0, {{&I, 0}}});
  for (Stream &S : All)
    if (auto Offset =
            S.Start && S.Step == *Step ? Small(SE.getMinusSCEV(Start, S.Start)) : std::nullopt)
      return S.Accesses.push_back({&I, *Offset});
  All.push_back({Start, *Step, {{&I, 0}}});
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

std::optional<Streams> Streams::of(const Loop &L, ScalarEvolution &SE, AAResults &Aliases) {
  constexpr size_t MostAccesses = 96, MostDoubts = 24;
  if (L.getNumBlocks() != 1 || !L.isLoopSimplifyForm() || !L.getExitBlock())
    return std::nullopt;
  Streams Found;
  Found.Last = SE.getBackedgeTakenCount(&L);
  if (isa<SCEVCouldNotCompute>(Found.Last) ||
      !SCEVExpander(SE, "").isSafeToExpandAt(Found.Last, L.getLoopPreheader()->getTerminator()))
    return std::nullopt;
  size_t Accesses = 0;
  for (Instruction &I : *L.getHeader())
    if (isa<LoadInst, StoreInst>(I) && !I.isVolatile() && !I.isAtomic() &&
        ++Accesses <= MostAccesses)
      add(I, Found.All, L, SE);
    else if (I.mayReadOrWriteMemory() || I.mayThrow())
      return std::nullopt;

  for (unsigned One : seq<unsigned>(Found.All.size()))
    for (unsigned Other : seq(One))
      if (mayMeet(Found.All[One], Found.All[Other], Aliases)) {
        if (!Found.All[One].Start || !Found.All[Other].Start || Found.Doubts.size() == MostDoubts)
          return std::nullopt;
        Found.Doubts.emplace_back(One, Other);
      }
  return Found;
}

} // namespace kinase
