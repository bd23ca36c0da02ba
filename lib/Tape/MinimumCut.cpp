// Each vertex becomes an arc of its cost, and each edge an arc that can't be cut. Dinic's algorithm
// finds a maximum flow, and the cut is where the nodes that still reach the sink begin.
#include "Tape/MinimumCut.h"

#include <algorithm>
#include <limits>

namespace kinase {

static constexpr unsigned Source = 0, Sink = 1, Unreached = ~0U;
static constexpr uint64_t Uncuttable = std::numeric_limits<uint64_t>::max() / 2;

static unsigned startOf(unsigned Vertex) { return 2 + 2 * Vertex; }
static unsigned endOf(unsigned Vertex) { return 3 + 2 * Vertex; }

void MinimumCut::addArc(unsigned From, unsigned To, uint64_t Room) {
  Leaving[From].push_back(Arcs.size());
  Arcs.push_back({To, Room});
  Leaving[To].push_back(Arcs.size());
  Arcs.push_back({From, 0});
}

unsigned MinimumCut::addVertex(uint64_t Cost) {
  unsigned Vertex = Leaving.size() / 2 - 1;
  Leaving.resize(Leaving.size() + 2);
  addArc(startOf(Vertex), endOf(Vertex), Cost);
  return Vertex;
}

void MinimumCut::addEdge(unsigned From, unsigned To) {
  addArc(endOf(From), startOf(To), Uncuttable);
}

void MinimumCut::markSource(unsigned Vertex) { addArc(Source, startOf(Vertex), Uncuttable); }

void MinimumCut::markSink(unsigned Vertex) { addArc(endOf(Vertex), Sink, Uncuttable); }

std::vector<unsigned> MinimumCut::distancesToSink() const {
  std::vector<unsigned> Distances(Leaving.size(), Unreached), Queue = {Sink};
  Distances[Sink] = 0;
  for (size_t Next = 0; Next < Queue.size(); Next++)
    for (unsigned Back : Leaving[Queue[Next]]) {
      unsigned From = Arcs[Back].To;
      if (Arcs[Back ^ 1].Room > 0 && Distances[From] == Unreached) {
        Distances[From] = Distances[Queue[Next]] + 1;
        Queue.push_back(From);
      }
    }
  return Distances;
}

void MinimumCut::saturateShortestPaths(const std::vector<unsigned> &Distances) {
  std::vector<unsigned> Tried(Leaving.size(), 0), Path;
  for (unsigned At = Source;; At = Path.empty() ? Source : Arcs[Path.back()].To) {
    if (At == Sink) {
      uint64_t Flow = Uncuttable;
      for (unsigned Step : Path)
        Flow = std::min(Flow, Arcs[Step].Room);
      for (unsigned Step : Path) {
        Arcs[Step].Room -= Flow;
        Arcs[Step ^ 1].Room += Flow;
      }
      Path.clear();
    } else if (Tried[At] < Leaving[At].size()) {
      unsigned Step = Leaving[At][Tried[At]], To = Arcs[Step].To;
      // Any step from the source will do, as sources far from the sink would each cost a phase.
      bool Nearer = At == Source ? Distances[To] != Unreached : Distances[To] + 1 == Distances[At];
      if (Arcs[Step].Room > 0 && To != Source && Nearer &&
          (To == Sink || Tried[To] < Leaving[To].size()))
        Path.push_back(Step);
      else
        Tried[At]++;
    } else if (Path.empty()) {
      return;
    } else {
      Path.pop_back();
    }
  }
}

std::vector<unsigned> MinimumCut::solve() {
  std::vector<unsigned> Distances, Cut;
  while ((Distances = distancesToSink())[Source] != Unreached)
    saturateShortestPaths(Distances);
  for (unsigned Vertex = 0; endOf(Vertex) < Leaving.size(); Vertex++)
    if (Distances[startOf(Vertex)] == Unreached && Distances[endOf(Vertex)] != Unreached)
      Cut.push_back(Vertex);
  return Cut;
}

} // namespace kinase
