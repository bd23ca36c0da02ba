// Activity analysis: which floats have a derivative that matters, and which memory needs a shadow.
//
// A float is *varied* if it depends on an active input, *useful* if an active output depends on it,
// and *active* if it is both. Those are two searches, forwards and backwards, over one graph whose
// vertices are the values of the call tree and the float cells of the memory graph. "Active" is the
// safe answer: it costs only time.
//
// The graph has only the ways that a derivative can take. Analysis/Opacity.h sees to the others.
//
// Bytes of no known type have one vertex for each node. Each cell also has a *ghost*, which stands
// for the same place in constant memory. Nothing varied flows through a ghost, but usefulness does,
// which shows where constant memory would swallow a derivative.
#ifndef KINASE_ANALYSIS_ACTIVITY_H
#define KINASE_ANALYSIS_ACTIVITY_H

#include "Analysis/Reachability.h"
#include "Analysis/Types.h"

namespace kinase {

class ActivityAnalysis {
public:
  using Vertex = unsigned;

  explicit ActivityAnalysis(const TypeAnalysis &Types);

  const TypeAnalysis &types() const { return Types; }

  /// `NoId` for a constant, which is neither varied nor useful.
  Vertex vertexOf(const Instance &In, const llvm::Value *V) const { return Types.idOf(In, V); }
  Vertex vertexOf(Site S) const { return S.In->FirstValue + S.Index; }
  Vertex vertexOf(const Cell &C) const { return FirstCell + 2 * C.Id; }
  Vertex bytesOf(Address A) const { return ofNode(Types.graph().resolve(A).Node, Bytes); }
  static Vertex ghostOf(Vertex Place) { return Place + 1; }
  /// All floats that an address leads to flow into the first, and out of the second.
  Vertex readableFrom(Address A) const { return ofNode(A.Node, Readable); }
  Vertex writableFrom(Address A) const { return ofNode(A.Node, Writable); }
  Vertex vertexCount() const { return VertexCount; }
  const EdgeList &edges() const { return Edges; }
  /// The edges to and from memory that is not merely suspected of being constant.
  const EdgeList &constantEdges() const { return ConstantEdges; }
  const llvm::BitVector &outputs() const { return Outputs; }
  const llvm::BitVector &varied() const { return Varied; }

  bool isVaried(Vertex V) const { return V != NoId && Varied[V]; }
  bool isUseful(Vertex V) const { return V != NoId && Useful[V]; }
  bool isActive(Vertex V) const;
  bool isActive(Site S) const { return isActive(vertexOf(S)); }
  bool isActive(const Cell &C) const { return isActive(vertexOf(C)); }
  bool isVaried(Site S) const { return Varied[vertexOf(S)]; }
  bool isVaried(const Instance &In, const llvm::Value *V) const {
    return isVaried(vertexOf(In, V));
  }
  bool isShadowed(Address A) const { return A && Shadowed[Types.graph().resolve(A).Node]; }

  Activity activityOf(Slot Pointer) const;
  Carrier carrierOf(const Instance &In, const llvm::Value *V) const;

  /// The type of the floats that a value may hold (see `Carrier`), whether or not they are active.
  llvm::Type *floatTypeOf(const Instance &In, const llvm::Value *V) const;

  /// Visits the pairs of vertices between which a load, store or copy moves floats.
  using Mover = llvm::function_ref<void(Vertex From, Vertex To)>;
  void forEachMove(Site S, Mover Visit) const;
  bool movesVaried(Site S) const;

  /// The places of the floats that a call with stated effects accesses through one argument.
  llvm::SmallVector<Vertex, 2> placesOf(const TypeAnalysis::Access &A) const;
  bool isActive(const TypeAnalysis::Access &A) const;

  /// Whether a call with a rule needs it: it is active, or replaces floats that are.
  bool needsRule(Site Call) const;

private:
  enum NodeVertex { Bytes, BytesGhost, Readable, Writable, PerNode };
  Vertex ofNode(unsigned Node, NodeVertex Which) const {
    return FirstNode + PerNode * Node + Which;
  }

  bool mayHoldFloats(const Instance &In, const llvm::Value *V) const;
  void addEdge(Vertex From, Vertex To);
  void connect(const Instance &FromIn, const llvm::Value *From, const Instance &ToIn,
               const llvm::Value *To);
  void visit(Site S);
  void visitMemory(Site S);
  void addMove(Vertex From, OriginSet FromOrigins, Vertex To, OriginSet ToOrigins);
  void visitEffects(Site S);
  void visitRuledCall(Site S);
  void connectNodes();
  void findShadowed();

  const TypeAnalysis &Types;
  Vertex FirstCell, FirstNode, VertexCount;
  EdgeList Edges, GhostEdges, ConstantEdges;
  llvm::BitVector Outputs, Varied, Useful, Shadowed;
};

/// The base of an analysis that rests on activity, and so on all that came before it.
struct ActivityClient {
  explicit ActivityClient(const ActivityAnalysis &Activity) : Activity(Activity) {}

  const ActivityAnalysis &Activity;
  const TypeAnalysis &Types = Activity.types();
  const CallTree &Tree = Types.tree();
  const MemoryGraph &Graph = Types.graph();
};

/// The value that a store writes or an atomic sum adds, or null.
const llvm::Value *storedBy(const llvm::Instruction &I);

} // namespace kinase

#endif
