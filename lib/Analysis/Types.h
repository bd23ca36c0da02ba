// Type analysis: what each pointer leads to and where it comes from, and what each value holds.
//
// The answer may say that two things are one, or that a place holds more than it does, but it never
// misses a flow. It is the least fixed point of a rule for each instruction, over the whole call
// tree. A float's or pointer's type speaks for itself. The analysis matters for `memcpy`, and for
// integers, which take on the facets of the cells and values that they are moved between.
#ifndef KINASE_ANALYSIS_TYPES_H
#define KINASE_ANALYSIS_TYPES_H

#include "Analysis/CallTree.h"
#include "Analysis/DeclaredTypes.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kinase {

/// The pointers that a load, store, copy or fill reads and writes through, or null.
const llvm::Value *sourceOf(const llvm::Instruction &I);
const llvm::Value *destinationOf(const llvm::Instruction &I);

class TypeAnalysis {
public:
  /// `Puns` are the accesses that move floats whatever their tags say.
  TypeAnalysis(const CallTree &Tree, const SiteSet &Puns);

  const CallTree &tree() const { return Tree; }
  const MemoryGraph &graph() const { return Graph; }
  const DeclaredTypes &declared() const { return Declared; }
  const llvm::DataLayout &dataLayout() const { return DL; }
  unsigned floatCellCount() const { return FloatCells; }

  /// The number of an instruction or argument among all values, or `NoId` for a constant.
  unsigned idOf(const Instance &In, const llvm::Value *V) const;
  /// Empty for null.
  Slot of(const Instance &In, const llvm::Value *V) const;
  /// Those of `sourceOf` and `destinationOf`.
  Slot sourceAt(Site S) const { return of(*S.In, sourceOf(S.instruction())); }
  Slot destinationAt(Site S) const { return of(*S.In, destinationOf(S.instruction())); }

  /// Whether a load or store may move floats.
  bool movesFloats(Site Access) const;

  /// The float cells that an access of another type may really overlap.
  PlacedCells floatsBeneath(Site Access, Address A, uint64_t Size) const;

  /// The memory that a call with stated effects accesses through one argument.
  struct Access {
    unsigned Argument;
    Effects::Operand Does;
    /// With a stride, if it is an array of a known type.
    Slot Pointer;
    uint64_t Size;
  };
  llvm::SmallVector<Access, 4> accessesOf(Site Call) const;

  /// The mutable globals that are used, with their addresses.
  const llvm::MapVector<llvm::GlobalVariable *, Address> &globals() const { return Globals; }
  llvm::SmallVector<unsigned> globalNodes() const;

  /// Where the exceptions that are caught lie.
  Address caught() const { return Graph.resolve(Caught); }

  /// The places, relative to its start, at which a copy takes a cell from `From`, and their sizes.
  llvm::SmallVector<std::pair<Address, uint64_t>> copiedCells(Address From, Address To,
                                                              uint64_t Size, Facet F) const;

private:
  void seed();
  void solve();
  void declareRivals(Address A, const llvm::MemIntrinsic &Write);
  bool extendCopies();
  void visit(Site S);
  void visitConstant(const Instance &In, llvm::Constant &C);
  Slot addressOfGlobal(llvm::GlobalVariable &G);
  void visitAddress(Site S, llvm::GEPOperator &GEP);
  void visitArithmetic(Site S, llvm::BinaryOperator &I);
  void visitAccess(Site S, llvm::Value *Pointer, llvm::Value *V);
  void visitUntypedAccess(Site S, Address A, llvm::Value *V);
  void visitCopy(Site S, llvm::CallBase &Copy);
  void notePunning(Address A, Facet F);
  void notePunningCopy(Address From, Address To);
  void visitCall(Site S, llvm::CallBase &Call);
  void visitOpaque(Site S, uint8_t Flags, OriginSet ResultOrigins);
  void visitEffects(Site Call);
  std::optional<Access> floatsAmong(Access Integers, Effects::Operand::Bits Copied) const;
  void connectResults(Site Call);

  void add(const Instance &In, const llvm::Value *V, Slot Contents);
  void connect(const Instance &FromIn, const llvm::Value *From, const Instance &ToIn,
               const llvm::Value *To);
  void createObject(const Instance &In, const llvm::Value *V, OriginSet Origins, uint8_t Flags = 0);
  void declareTags(const llvm::Instruction &I, Address A, uint64_t Size);
  void createDeclaredCells(Address A);
  bool mayHoldPointer(Address A) const;
  Slot loadPointer(Slot Pointer, Address A);
  void storePointer(Slot Pointer, Address A, Slot Stored);

  const CallTree &Tree;
  const SiteSet &Puns;
  const llvm::DataLayout &DL;
  MemoryGraph Graph;
  DeclaredTypes Declared;
  llvm::MapVector<llvm::GlobalVariable *, Address> Globals;
  llvm::DenseMap<std::pair<unsigned, const llvm::Value *>, Slot> Constants;
  /// For each node, how many of its declarations have been made into cells.
  llvm::DenseMap<unsigned, size_t> DeclaredCells;
  /// For each copy, the number of rounds in which it has changed the graph.
  llvm::DenseMap<unsigned, unsigned> Growth;
  Address Caught;
  unsigned FloatCells = 0;
  bool CopiesJoined = false;
};

/// The bytes that a copy or fill writes, or `UnknownSize`.
uint64_t lengthOf(const llvm::CallBase &I);

} // namespace kinase

#endif
