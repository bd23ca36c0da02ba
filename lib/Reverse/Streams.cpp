#include "Reverse/Streams.h"

#include "Support/Compat.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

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

bool onlyAdds(const Stream &S) {
  SmallDenseMap<int64_t, const Instruction *> Loaded;
  for (auto [I, Offset] : S.Accesses) {
    const Instruction *Earlier = std::exchange(Loaded[Offset], isa<LoadInst>(I) ? I : nullptr);
    if (getLoadStoreType(I) != getLoadStoreType(S.Accesses.front().I) ||
        (isa<LoadInst>(I) ? Earlier != nullptr : !Earlier || !isSumOf(I->getOperand(0), Earlier)))
      return false;
  }
  return none_of(Loaded, [](const auto &Entry) { return Entry.second; });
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
  LoopSummary Summary(L, SE);
  if (L.getNumBlocks() != 1 || !Summary.isCounted())
    return std::nullopt;
  SmallVector<Instruction *> Accesses;
  for (Instruction &I : *L.getHeader())
    if (isa<LoadInst, StoreInst>(I) && !I.isVolatile() && !I.isAtomic() &&
        Accesses.size() < MostAccesses)
      Accesses.push_back(&I);
    else if (I.mayReadOrWriteMemory() || I.mayThrow())
      return std::nullopt;

  Streams Found = {Summary.Last, Summary.streamsOf(Accesses), {}};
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
