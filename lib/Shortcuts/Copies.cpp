#include "Shortcuts/Copies.h"

#include "Core/Intrinsics.h"
#include "Rules/IROperations.h"

using namespace llvm;

namespace kinase::shortcuts {

static bool computes(Site S) {
  const Instruction &I = S.instruction();
  return S.role() == Role::Ruled || isa<FPExtInst, FPTruncInst>(I) ||
         (findScalarRule(I) && !choosesOperand(I) && !isGraft(I));
}

Copies::Copies(const ActivityAnalysis &Activity)
    : ActivityClient(Activity), Families(Activity.vertexCount()) {
  BitVector Computed(Tree.valueCount()), Unary(Tree.valueCount());
  for (Site S : Tree.sites()) {
    if (Vertex Own = Activity.vertexOf(S); computes(S)) {
      Computed.set(Own);
      Unary[Own] = count_if(S.instruction().operands(), IsaPred<Instruction, Argument>) == 1;
    }
    Activity.forEachMove(S, [&](Vertex From, Vertex To) {
      if (From != NoId && To != NoId)
        Moves.emplace_back(From, To);
    });
  }
  std::vector<unsigned> VariedOperands(Tree.valueCount());
  for (auto [From, To] : Activity.edges())
    if (To < Tree.valueCount())
      VariedOperands[To] += Activity.isVaried(From);
  for (auto [From, To] : Activity.edges()) {
    if (std::max(From, To) >= Tree.valueCount())
      continue;
    if (!Computed[To])
      Moves.emplace_back(From, To);
    else if (Unary[To])
      Families.join(From, To);
    if (Computed[To] && VariedOperands[To] == 1)
      Maps.emplace_back(From, To);
  }
  append_range(Maps, Moves);
  for (auto [From, To] : Moves)
    Families.join(From, To);
}

SmallVector<Copies::Vertex, 2> Copies::resultsOf(Site S) const {
  if (!destinationOf(S.instruction()))
    return {Activity.vertexOf(S)};
  SmallVector<Vertex, 2> Places;
  Activity.forEachMove(S, [&](Vertex, Vertex To) { Places.push_back(To); });
  return Places;
}

void Marks::add(Copies::Vertex V, Mark M) {
  constexpr size_t MostKept = 8;
  if (V == NoId || has(V, M) || ByVertex[V].size() == MostKept)
    return;
  ByVertex[V].push_back(M);
  Added.emplace_back(V, M);
}

void Marks::spread(EdgeList Edges) {
  if (empty())
    return;
  sort(Edges);
  for (size_t Next = 0; Next < Added.size(); Next++) {
    auto [From, M] = Added[Next];
    for (auto Edge = lower_bound(Edges, std::pair(From, 0U));
         Edge != Edges.end() && Edge->first == From; ++Edge)
      add(Edge->second, M);
  }
}

ArrayRef<Mark> Marks::at(Copies::Vertex V) const {
  auto Found = V == NoId ? ByVertex.end() : ByVertex.find(V);
  return Found == ByVertex.end() ? ArrayRef<Mark>() : Found->second;
}

} // namespace kinase::shortcuts
