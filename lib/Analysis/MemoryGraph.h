// What memory holds: the graph that type trees are read from.
//
// A *node* stands for all objects that one pointer may lead to; nodes that meet are unified. An
// *address* is a node, an offset into it and a stride: the pointer may be any multiple of the
// stride away from that offset. A node has a *cell* for each place and *facet* (integer, pointer,
// each width of float) that is accessed. A pointer cell leads to another address, so recursive
// types are cycles.
//
// An access with a stride folds the cells of its facet modulo that stride, and leaves the other
// facets alone. So the size of the graph never depends on the length of an array, and indexing the
// doubles of a struct does not mix up its pointers.
#ifndef KINASE_ANALYSIS_MEMORYGRAPH_H
#define KINASE_ANALYSIS_MEMORYGRAPH_H

#include "Analysis/Config.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/Sequence.h"

#include <deque>

namespace kinase {

enum Facet : uint8_t { IntegerFacet, PointerFacet, Half, BFloat, Single, Double, X87, Quad };
inline constexpr std::array<Facet, 8> AllFacets = {IntegerFacet, PointerFacet, Half, BFloat,
                                                   Single,       Double,       X87,  Quad};
inline constexpr std::array<Facet, 6> FloatFacets = {Half, BFloat, Single, Double, X87, Quad};

/// A set of facets.
using Facets = uint8_t;
constexpr Facets only(Facet F) { return 1 << F; }
inline constexpr Facets AnyFacet = 0xFF;
inline constexpr Facets AnyFloat = AnyFacet & ~(only(IntegerFacet) | only(PointerFacet));

Facet facetOf(const llvm::Type *Ty);
llvm::Type *typeOf(Facet F, llvm::LLVMContext &Context);
/// The bytes of one element. Integer cells have sizes of their own.
uint64_t sizeOf(Facet F);

/// Where a pointer may come from. These flow one way only, unlike addresses.
using OriginSet = uint64_t;
enum Origin : OriginSet {
  FromLocal = 1,     ///< an allocation or a global, which Kinase can give a shadow
  FromSupplied = 2,  ///< memory that came with a shadow
  FromUnneeded = 4,  ///< the same, where the caller wants only the shadow
  FromForeign = 8,   ///< constant memory, where a derivative would be lost
  FromDetached = 16, ///< constant memory, where the program means to lose it
  FromAliased = 32,  ///< memory that other nodes may stand for too
};
inline constexpr OriginSet FromCaller = FromSupplied | FromUnneeded;
inline constexpr OriginSet FromShadowed = FromLocal | FromCaller;
inline constexpr OriginSet FromConstant = FromForeign | FromDetached;

/// The higher bits tell the parameters apart, and all that is reached from each. They keep what is
/// written to one constant array from seeming to be read from another in the same node.
inline constexpr OriginSet ViaUnknown = 1 << 7, ViaConstantParameter = 0xFFFFFF00,
                           ViaActiveParameter = ViaConstantParameter << 24;
inline constexpr OriginSet ViaAnything = ViaUnknown | ViaConstantParameter | ViaActiveParameter;
constexpr OriginSet viaParameter(size_t Index, bool Active) {
  return OriginSet(1) << (8 + Index % 24 + (Active ? 24 : 0));
}

enum NodeFlag : uint8_t {
  Visible = 1,       ///< the caller sees its shadow
  Outlives = 2,      ///< it may be used after the request
  Escaped = 4,       ///< unknown code may change it
  Ruled = 8,         ///< a rule works on it
  Clobbered = 16,    ///< it may hold pointers that were stored out of sight
  Borrowed = 32,     ///< a call that is not looked into returned it
  Measured = 64,     ///< the allocator is asked for its size
  HoldsPacked = 128, ///< its characters may be the bytes of floats that have no cell
};
/// These hold of all that a node leads to as well.
inline constexpr uint8_t DeepFlags = Visible | Outlives | Escaped | Ruled | Borrowed;

inline constexpr unsigned NoId = ~0U;
inline constexpr uint64_t UnknownSize = uint64_t(1) << 60;

struct Address {
  unsigned Node = NoId;
  int64_t Offset = 0;
  uint64_t Stride = 0;

  explicit operator bool() const { return Node != NoId; }
  Address plus(int64_t Bytes, uint64_t Step = 0) const;
};

/// What is known of a value, or of the contents of a pointer cell.
struct Slot {
  Address Target;
  OriginSet Origins = 0;
  Facets Holds = 0;
};

struct Cell {
  uint64_t Size;
  /// For a pointer, its slot. Otherwise its number among all float cells, or all integer cells.
  unsigned Id;
  Facet F;
};

/// A cell, with its distance from some address. In a folded table that is the least distance, and
/// the cell comes again every `Period` bytes.
struct PlacedCell : Cell {
  int64_t Distance;
  uint64_t Period;
};
using PlacedCells = llvm::SmallVector<PlacedCell, 4>;

struct Node {
  struct Table {
    uint64_t Modulus = 0;
    std::map<int64_t, Cell> Cells;
  };
  llvm::SmallDenseMap<unsigned, Table, 2> Tables;
  /// The types that the program's declarations give it. They are evidence, but make no cell.
  llvm::SmallVector<Declaration, 1> Declared;
  uint8_t Flags = 0;

  const Table &table(Facet F) const;
};

class MemoryGraph {
public:
  explicit MemoryGraph(unsigned SlotCount);

  Address createNode(uint8_t Flags = 0);
  unsigned createSlot(Slot Contents = {});

  /// The current name of an address, and the current contents of a slot.
  Address resolve(Address A) const;
  Slot slot(unsigned Id) const;
  const Node &node(Address A) const { return Nodes[resolve(A).Node]; }
  /// The ids of nodes are below this. Those that were merged into others are empty.
  unsigned nodeCount() const { return Nodes.size(); }
  /// The ids of the others.
  auto nodes() const {
    return llvm::make_filter_range(llvm::seq(nodeCount()),
                                   [this](unsigned Id) { return NodeLeaders[Id].Node == Id; });
  }
  auto nodesWith(uint8_t Flags) const {
    return llvm::make_filter_range(llvm::seq(nodeCount()),
                                   [this, Flags](unsigned Id) { return Nodes[Id].Flags & Flags; });
  }

  /// Lets a slot hold what `From` does as well.
  void flow(Slot From, unsigned To);
  void addFlags(Address A, uint8_t Flags);
  void declare(Address A, llvm::Type *Ty);
  void fold(Address A, Facet F, uint64_t Stride);

  /// The cell at an address, made if there is none.
  Cell touch(Address A, Facet F, uint64_t Size = 0);

  /// The cells that the bytes at `A` may overlap.
  PlacedCells cellsAt(Address A, uint64_t Size, Facets Wanted) const;
  PlacedCells cellsAt(Address A, uint64_t Size, Facet F) const { return cellsAt(A, Size, only(F)); }
  /// Those of the whole node.
  llvm::SmallVector<Cell, 4> cellsOf(Address A, Facets Wanted) const;
  Address targetOf(const Cell &Pointer) const { return slot(Pointer.Id).Target; }

  /// The nodes that the pointers in a node lead to.
  llvm::SmallVector<unsigned, 4> pointeesOf(unsigned Id) const;
  /// Visits the starts, and the pointees of each node at which `GoesOn` holds.
  void walk(llvm::ArrayRef<unsigned> Starts, llvm::function_ref<bool(unsigned)> GoesOn) const;
  /// For each node, whether it is one of these or they lead to it. `NoId` leads nowhere.
  llvm::BitVector reachableFrom(llvm::ArrayRef<unsigned> Starts) const;
  /// For each node, whether it is one of these or leads to one.
  llvm::BitVector leadingTo(llvm::BitVector Ends) const;
  void spreadDeepFlags();

  /// Numbers the float cells, once nothing changes any more, and returns their count.
  unsigned numberFloatCells();

  /// Counts the changes, so that a fixed point shows.
  uint64_t version() const { return Version; }

private:
  unsigned slotLeader(unsigned Id) const;
  void joinTarget(Address From, unsigned To);
  void unify(Address A, Address B);
  void insert(Node::Table &Into, int64_t Offset, Cell C);
  void refold(Node::Table &T, uint64_t Stride);
  void mergePendingSlots();

  std::deque<Node> Nodes;
  /// For each node, the address in another at which it lies, or its own.
  mutable std::vector<Address> NodeLeaders;
  std::vector<Slot> Slots;
  mutable std::vector<unsigned> SlotLeaders;
  llvm::SmallVector<std::pair<unsigned, unsigned>> PendingSlots;
  uint64_t Version = 0;
  unsigned IntegerCells = 0;
};

/// The remainder that is never negative; the number itself for a modulus of zero.
inline int64_t residue(int64_t Number, uint64_t Modulus) {
  return Modulus ? llvm::mod(Number, static_cast<int64_t>(Modulus)) : Number;
}

} // namespace kinase

#endif
