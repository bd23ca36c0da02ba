// Checks the minimum cut against a search through all sets of vertices.

#include "Tape/MinimumCut.h"

#include "gtest/gtest.h"

#include <random>

using namespace kinase;

namespace {

/// One bit for each vertex.
using Set = unsigned;

bool contains(Set Vertices, unsigned Vertex) { return (Vertices >> Vertex & 1) != 0; }

struct Graph {
  std::vector<uint64_t> Costs;
  std::vector<std::pair<unsigned, unsigned>> Edges;
  Set Sources = 0, Sinks = 0;

  Set solve() const {
    MinimumCut Cut;
    for (uint64_t Cost : Costs) {
      unsigned Vertex = Cut.addVertex(Cost);
      if (contains(Sources, Vertex))
        Cut.markSource(Vertex);
      if (contains(Sinks, Vertex))
        Cut.markSink(Vertex);
    }
    for (auto [From, To] : Edges)
      Cut.addEdge(From, To);
    Set Result = 0;
    for (unsigned Vertex : Cut.solve()) {
      EXPECT_EQ(Result >> Vertex, 0U) << "not in increasing order";
      Result |= 1U << Vertex;
    }
    return Result;
  }

  /// The vertices that still reach a sink, which are those that would be recomputed.
  Set behind(Set Cut) const {
    Set Reached = Sinks & ~Cut;
    for (size_t Round = 0; Round < Costs.size(); Round++)
      for (auto [From, To] : Edges)
        if (contains(Reached, To) && !contains(Cut, From))
          Reached |= 1U << From;
    return Reached;
  }

  bool separates(Set Cut) const { return (behind(Cut) & Sources) == 0; }

  uint64_t cost(Set Cut) const {
    uint64_t Total = 0;
    for (unsigned Vertex = 0; Vertex < Costs.size(); Vertex++)
      Total += contains(Cut, Vertex) ? Costs[Vertex] : 0;
    return Total;
  }
};

Graph randomGraph(unsigned Seed) {
  std::mt19937 Random(Seed);
  unsigned Count = 1 + Random() % 9;
  Graph G;
  for (unsigned Vertex = 0; Vertex < Count; Vertex++) {
    G.Costs.push_back(1 + Random() % 4);
    G.Sources |= Random() % 3 == 0 && Vertex <= Count / 2 ? 1U << Vertex : 0;
    G.Sinks |= Random() % 3 == 0 && Vertex >= Count / 2 ? 1U << Vertex : 0;
  }
  for (unsigned Left = Random() % (3 * Count); Left > 0; Left--) {
    unsigned From = Random() % Count;
    G.Edges.emplace_back(From, Random() % Count);
  }
  return G;
}

TEST(MinimumCut, NothingToSeparate) {
  EXPECT_EQ(Graph().solve(), 0U);
  EXPECT_EQ((Graph{{1, 1}, {{1, 0}}, 0b01, 0b10}).solve(), 0U);
}

TEST(MinimumCut, SourceThatIsASink) { EXPECT_EQ((Graph{{5}, {}, 1, 1}).solve(), 1U); }

TEST(MinimumCut, SavesAProductRatherThanItsFactors) {
  EXPECT_EQ((Graph{{8, 8, 8, 16}, {{0, 2}, {1, 2}, {2, 3}}, 0b0011, 0b1000}).solve(), 0b0100U);
}

TEST(MinimumCut, IsTheCheapestAndNearestToTheSinks) {
  unsigned NotEmpty = 0;
  for (unsigned Seed = 0; Seed < 2000; Seed++) {
    SCOPED_TRACE(Seed);
    Graph G = randomGraph(Seed);
    Set Found = G.solve();
    NotEmpty += Found != 0;
    ASSERT_TRUE(G.separates(Found));
    for (Set Other = 0; Other < 1U << G.Costs.size(); Other++) {
      if (G.cost(Other) > G.cost(Found) || !G.separates(Other))
        continue;
      ASSERT_EQ(G.cost(Other), G.cost(Found));
      ASSERT_EQ(G.behind(Found) & ~G.behind(Other), 0U);
    }
  }
  EXPECT_GT(NotEmpty, 500U);
}

TEST(MinimumCut, LongChainNeedsNoDeepStack) {
  constexpr unsigned Length = 200000, Cheapest = 777;
  MinimumCut Cut;
  for (unsigned Vertex = 0; Vertex < Length; Vertex++)
    Cut.addVertex(Vertex == Cheapest ? 1 : 2);
  for (unsigned Vertex = 1; Vertex < Length; Vertex++)
    Cut.addEdge(Vertex - 1, Vertex);
  Cut.markSource(0);
  Cut.markSink(Length - 1);
  EXPECT_EQ(Cut.solve(), std::vector<unsigned>{Cheapest});
}

} // namespace
