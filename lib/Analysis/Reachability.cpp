#include "Analysis/Reachability.h"

using namespace llvm;

namespace kinase {

BitVector reachable(BitVector Starts, const EdgeList &Edges, const BitVector &NeedsAll) {
  constexpr unsigned End = ~0U;
  // The edges that leave one vertex form a linked list.
  std::vector<unsigned> First(Starts.size(), End), Next(Edges.size());
  std::vector<unsigned> Missing(NeedsAll.size());
  for (auto [Index, Edge] : enumerate(Edges)) {
    Next[Index] = std::exchange(First[Edge.first], Index);
    if (!NeedsAll.empty())
      Missing[Edge.second] = NeedsAll[Edge.second] ? Missing[Edge.second] + 1 : 1;
  }
  SmallVector<unsigned> Worklist(Starts.set_bits());
  while (!Worklist.empty())
    for (unsigned Index = First[Worklist.pop_back_val()]; Index != End; Index = Next[Index])
      if (unsigned To = Edges[Index].second;
          !Starts[To] && (NeedsAll.empty() || --Missing[To] == 0)) {
        Starts.set(To);
        Worklist.push_back(To);
      }
  return Starts;
}

BitVector reaching(BitVector Ends, EdgeList Edges) {
  for (auto &[From, To] : Edges)
    std::swap(From, To);
  return reachable(std::move(Ends), Edges);
}

} // namespace kinase
