// Follows floats from where they are computed to their copies, in callees and in memory.
#ifndef KINASE_SHORTCUTS_COPIES_H
#define KINASE_SHORTCUTS_COPIES_H

#include "Analysis/Activity.h"

#include "llvm/ADT/IntEqClasses.h"

#include <map>

namespace kinase::shortcuts {

class Copies : public ActivityClient {
public:
  using Vertex = ActivityAnalysis::Vertex;

  explicit Copies(const ActivityAnalysis &Activity);

  /// The edges of the activity graph along which a float stays as it is.
  const EdgeList &moves() const { return Moves; }
  /// Those along which it is the only operand that varies, and the moves.
  const EdgeList &maps() const { return Maps; }
  /// The same number for a float, its copies, and functions of it alone.
  unsigned familyOf(Vertex V) const { return Families.findLeader(V); }

  /// The vertices that get what the instruction computes or stores.
  llvm::SmallVector<Vertex, 2> resultsOf(Site S) const;
  /// When a float may take an edge: at any time, unless it leads into memory or out of it.
  Span timeOf(EdgeList::value_type Edge) const;

private:
  llvm::DenseMap<EdgeList::value_type, Span> Times;
  EdgeList Moves, Maps;
  llvm::IntEqClasses Families;
};

/// Says that the floats of a family are equal to a number. Either may be left open.
using Mark = std::pair<unsigned, const llvm::Value *>;

/// Marks on the vertices of a graph. Each keeps only its nearest few, so the cost is linear.
class Marks {
public:
  explicit Marks(const Copies &Flow) : Flow(Flow) {}

  /// Marks what the instruction computes or stores, once `spread` has run.
  void add(Site S, Mark M);
  void spread(EdgeList Edges);
  llvm::ArrayRef<Mark> at(Copies::Vertex V) const;
  bool has(Copies::Vertex V, Mark M) const { return llvm::is_contained(at(V), M); }
  /// Whether it may have the mark in the first request. A load gets that of a later store only in
  /// the next one.
  bool hasAtOnce(Copies::Vertex V, Mark M) const { return has(V, M) && !Late.contains({V, M}); }
  bool empty() const { return ByVertex.empty(); }

private:
  const Copies &Flow;
  llvm::DenseMap<Copies::Vertex, llvm::SmallVector<Mark, 1>> ByVertex;
  llvm::DenseSet<std::pair<Copies::Vertex, Mark>> Late;
  /// By the position from which on the vertex may have the mark.
  std::multimap<uint64_t, std::pair<Copies::Vertex, Mark>> Waiting;
};

} // namespace kinase::shortcuts

#endif
