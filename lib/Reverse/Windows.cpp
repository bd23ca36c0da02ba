#include "Reverse/Windows.h"

#include "Reverse/Streams.h"
#include "Support/Compat.h"

#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

static bool mayNeedSaving(const Instruction &I, const Sweeps &S) {
  return isa<LoadInst>(I) && I.getType()->isFloatingPointTy() && !S.RepeatableLoads.contains(&I);
}

/// For a stream that nothing in the loop writes.
static std::optional<Window> windowOf(Stream Read, const Loop &L, const Sweeps &S,
                                      ScalarEvolution &SE) {
  constexpr int64_t MostSteps = 8;
  erase_if(Read.Accesses, [&](const Stream::Access &A) { return !mayNeedSaving(*A.I, S); });
  if (Read.Accesses.size() < 2)
    return std::nullopt;
  sort(Read.Accesses, [](const auto &One, const auto &Other) { return One.Offset < Other.Offset; });
  auto [Model, First] = Read.Accesses.front();
  if (Read.Step != static_cast<int64_t>(Model->getDataLayout().getTypeAllocSize(Model->getType())))
    return std::nullopt;
  Window W = {};
  for (auto [Load, Offset] : Read.Accesses) {
    if (Load->getType() != Model->getType() || (Offset - First) % Read.Step != 0 ||
        Offset - First > MostSteps * Read.Step)
      return std::nullopt;
    W.Loads.emplace_back(Load, (Offset - First) / Read.Step);
  }
  const auto *Places = cast<SCEVAddRecExpr>(SE.getSCEV(Model->getOperand(0)));
  W.Start = SCEVExpander(SE, "window")
                .expandCodeFor(Places->getStart(), nullptr, L.getLoopPreheader()->getTerminator());
  return W;
}

void findWindows(Sweeps &S, FunctionAnalysisManager &Analyses) {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(S.Forward);
  for (const Loop *L : make_first_range(S.ReverseLoops)) {
    if (!S.Counts.lastOf(L) ||
        count_if(*L->getHeader(), [&](Instruction &I) { return mayNeedSaving(I, S); }) < 2)
      continue;
    std::optional<Streams> Found = Streams::of(*L, SE, Analyses.getResult<AAManager>(S.Forward));
    for (unsigned Index : seq<unsigned>(Found ? Found->All.size() : 0)) {
      const Stream &Each = Found->All[Index];
      auto Involves = [&](auto Doubt) { return Doubt.first == Index || Doubt.second == Index; };
      if (Each.Start && !Each.writes() && none_of(Found->Doubts, Involves))
        if (std::optional<Window> W = windowOf(Each, *L, S, SE))
          S.Windows.push_back(std::move(*W));
    }
  }
}

} // namespace kinase
