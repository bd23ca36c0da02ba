#include "Reverse/Windows.h"

#include "Loops/Summary.h"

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
  W.Start = expandOnEntry(affineOf(Model->getOperand(0), L, SE)->Start, L, SE);
  return W;
}

void findWindows(Sweeps &S, FunctionAnalysisManager &Analyses) {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(S.Forward);
  for (const Loop *L : make_first_range(S.ReverseLoops)) {
    if (!S.Counts.lastOf(L) ||
        count_if(*L->getHeader(), [&](Instruction &I) { return mayNeedSaving(I, S); }) < 2)
      continue;
    for (const Stream &Each :
         LoopSummary(*L, SE).separableStreams(Analyses.getResult<AAManager>(S.Forward)))
      if (Each.Start && !Each.writes() && Each.Rivals.empty())
        if (std::optional<Window> W = windowOf(Each, *L, S, SE))
          S.Windows.push_back(std::move(*W));
  }
}

} // namespace kinase
