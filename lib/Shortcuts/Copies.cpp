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
        Times[Moves.emplace_back(From, To)].include(S.span());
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

Span Copies::timeOf(EdgeList::value_type Edge) const {
  auto Found = Times.find(Edge);
  return Found == Times.end() ? Span{0, UINT64_MAX} : Found->second;
}

void Marks::add(Site S, Mark M) {
  for (Copies::Vertex V : Flow.resultsOf(S))
    if (V != NoId)
      Waiting.emplace(S.span().First, std::pair(V, M));
}

void Marks::spread(EdgeList Edges) {
  constexpr size_t MostKept = 8;
  constexpr uint64_t NextRequest = UINT64_MAX;
  if (Waiting.empty())
    return;
  sort(Edges);
  while (!Waiting.empty()) {
    auto Next = Waiting.extract(Waiting.begin());
    auto [From, M] = Next.mapped();
    if (has(From, M) || ByVertex[From].size() == MostKept)
      continue;
    ByVertex[From].push_back(M);
    if (Next.key() == NextRequest)
      Late.insert(Next.mapped());
    for (auto Edge = lower_bound(Edges, std::pair(From, 0U));
         Edge != Edges.end() && Edge->first == From; ++Edge) {
      Span When = Flow.timeOf(*Edge);
      Waiting.emplace(When.Last < Next.key() ? NextRequest : std::max(Next.key(), When.First),
                      std::pair(Edge->second, M));
    }
  }
}

ArrayRef<Mark> Marks::at(Copies::Vertex V) const {
  auto Found = V == NoId ? ByVertex.end() : ByVertex.find(V);
  return Found == ByVertex.end() ? ArrayRef<Mark>() : Found->second;
}

} // namespace kinase::shortcuts
