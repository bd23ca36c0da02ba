// All the ways in which data can move, whether or not a derivative can go along.
//
// This extends the graph of the activity analysis, which has the ways of floats. It adds integers,
// pointers and their cells, text, files and the outside. Each instruction has a transfer function,
// and the default one lets anything that it can reach flow to anything else, through a *step*.
//
// Files and the outside are chains of vertices, one for each moment at which they are used. So what
// is printed at the end does not taint what was read at the start.
#ifndef KINASE_ANALYSIS_DATAFLOW_H
#define KINASE_ANALYSIS_DATAFLOW_H

#include "Analysis/Activity.h"
#include "Analysis/Outside.h"

namespace kinase {

class DataFlow : ActivityClient {
public:
  using Vertex = ActivityAnalysis::Vertex;

  /// The kinds of edge, as bits.
  enum Way : uint8_t {
    Intact = 1,     ///< as a float, or as bits that stay what they were
    LowBits = 2,    ///< the same, for bits that say nothing about the size of a float
    Arithmetic = 4, ///< the step of an integer operation
    Conversion = 8, ///< the step from an integer to the float of equal value
    Unseen = 16,    ///< the step of a call
  };
  static constexpr uint8_t Moves = Intact | LowBits, AnyWay = 0xFF;

  /// An edge that no derivative can take.
  struct Step {
    Site At;
    Vertex From, To;
    /// The integer that `From` stands for. Null for a call, and for memory that the outside
    /// has handed out.
    const llvm::Value *Operand = nullptr;
  };

  explicit DataFlow(const ActivityAnalysis &Activity);

  llvm::ArrayRef<Step> steps() const { return Steps; }
  llvm::BitVector noVertices() const { return llvm::BitVector(VertexCount); }
  EdgeList edges(uint8_t Ways) const;

  Vertex vertexOf(const Cell &RawCell) const { return RawCells.lookup({RawCell.F, RawCell.Id}); }

  /// Whether the vertex is a value or a cell that is typed as an integer or a pointer.
  bool isRaw(Vertex V) const { return Raw[V]; }

  /// All that a pointer leads to flows into this vertex, but for the shadowed floats right there.
  Vertex readableFrom(Address A) const { return of(A, Readable); }

  /// The floats that depend on an active input, and the active outputs.
  llvm::BitVector inputs() const;
  llvm::BitVector outputs() const;

  /// Where integers may come from that were never floats, other than values that are computed.
  llvm::ArrayRef<Vertex> integerSources() const { return IntegerSources; }

private:
  struct Edge {
    Vertex From, To;
    Way Kind;
  };
  /// A vertex for each moment. What is there at one moment is there at all later ones.
  using Timeline = std::map<uint64_t, Vertex>;
  using PlaceVisitor = llvm::function_ref<void(Vertex)>;
  /// The vertices of a node that stand for its characters, and for all that it leads to.
  enum NodeVertex { Text, Readable, Writable, PerNode };
  enum AccessKind { Loading, Storing, StoringConstant };
  using AccessKey = std::tuple<unsigned, int64_t, uint64_t, OriginSet, llvm::Type *, Facets,
                               AccessKind, llvm::MDNode *>;

  Vertex create(bool IsRaw = false);
  Vertex at(Timeline &Line, uint64_t Moment);
  Vertex of(Site S, const llvm::Value *V) const;
  Vertex of(const Cell &RawCell);
  Vertex of(Address A, NodeVertex Which) const;
  void add(Vertex From, Vertex To, Way Kind = Intact);
  void addStep(Step S, Way Kind);

  // In DataFlow.cpp.
  void visit(Site S);
  void visitMove(Site S, llvm::ArrayRef<unsigned> Operands);
  void visitArithmetic(Site S, const llvm::BinaryOperator &I);
  std::pair<Vertex, bool> junction(Site S, Slot Pointer, llvm::Type *Ty, Facets Holds,
                                   AccessKind Kind);
  void visitLoad(Site S, const llvm::Value *V);
  void visitStore(Site S, llvm::Type *Ty, Vertex From);
  void visitCopy(Site S, const llvm::MemTransferInst &Copy);
  void visitUpdate(Site S);
  void visitBodyCall(Site S);
  llvm::SmallVector<Vertex, 4> rawCellsAt(Address A, uint64_t Size, Facets Wanted);
  bool forEachFloatBeneath(Site S, Slot Pointer, uint64_t Size, PlaceVisitor Visit) const;
  void forEachPlace(Site S, Slot Pointer, uint64_t Size, PlaceVisitor Visit);
  void noteIntegersIn(Slot Pointer, uint64_t Size);
  void connectNodes();

  // In DataFlowOfCalls.cpp.
  void visitLibraryCall(Site S, const LibraryFunction &Known);
  void writeFile(llvm::StringRef Path, uint64_t Moment, Vertex From);
  void readFile(llvm::StringRef Path, uint64_t Moment, Vertex To);
  bool useStream(const Step &Call, const llvm::Value *Stream, LibraryFunction::Use How);
  void shareText(const Step &Call, Vertex Characters);
  void useArgument(const Step &Call, unsigned Index, LibraryFunction::Use How, uint64_t Size);
  void giveToUnknown(const Step &Through, Vertex Changes, const llvm::Value *Operand);
  void visitUnknownCall(Site S);
  void visitRuledCall(Site S);
  void shareWrite(Site S, Slot Pointer, Vertex From);
  void shareRead(Site S, Slot Pointer, Vertex To);
  void shareCallersMemory();

  Outside Shared;
  Vertex FirstNode, VertexCount;
  llvm::BitVector Raw;
  /// The nodes that lead into text which a library keeps.
  llvm::BitVector InText;
  llvm::DenseMap<std::pair<unsigned, unsigned>, Vertex> RawCells;
  std::map<AccessKey, Vertex> Junctions;
  /// What the outside has been shown, what it has written, and what files hold.
  Timeline Shown, Written, AllFiles;
  std::map<llvm::StringRef, Timeline> Files;
  /// The text that the library keeps from one call to the next.
  Vertex Kept = NoId;
  std::vector<Edge> Edges;
  std::vector<Step> Steps;
  std::vector<Vertex> IntegerSources;
};

/// Whether the instruction is a cast, or a built-in function of integers such as a byte swap.
bool isIntegerOperation(const llvm::Instruction &I);

/// Whether a value is an integer or a pointer, or a vector of them.
inline bool hasRawType(const llvm::Value *V) {
  return V->getType()->isIntOrIntVectorTy() || V->getType()->isPtrOrPtrVectorTy();
}

} // namespace kinase

#endif
