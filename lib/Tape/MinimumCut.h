// The cheapest set of vertices that separates sources from sinks.
#ifndef KINASE_TAPE_MINIMUMCUT_H
#define KINASE_TAPE_MINIMUMCUT_H

#include <cstdint>
#include <vector>

namespace kinase {

class MinimumCut {
public:
  unsigned addVertex(uint64_t Cost);
  void addEdge(unsigned From, unsigned To);
  void markSource(unsigned Vertex);
  void markSink(unsigned Vertex);

  /// Of the cheapest cuts, the one that is nearest to the sinks, in increasing order.
  std::vector<unsigned> solve();

private:
  struct Arc {
    unsigned To;
    uint64_t Room;
  };
  void addArc(unsigned From, unsigned To, uint64_t Room);
  std::vector<unsigned> distancesToSink() const;
  void saturateShortestPaths(const std::vector<unsigned> &Distances);

  /// Arcs come in pairs, each the other's reverse.
  std::vector<Arc> Arcs;
  /// For the source, the sink, and the two ends of each vertex.
  std::vector<std::vector<unsigned>> Leaving{2};
};

} // namespace kinase

#endif
