// Reads the evidence that declarations give: the types of allocas, globals and field accesses.
#ifndef KINASE_ANALYSIS_DECLAREDTYPES_H
#define KINASE_ANALYSIS_DECLAREDTYPES_H

#include "Analysis/MemoryGraph.h"

namespace kinase {

/// Whether objects of this type hold what it says. Unions do not, nor do the integers and unnamed
/// structs that stand in for small structs at calls.
bool isTrustworthy(llvm::Type *Ty);

/// What the declarations of one or more nodes say about one byte.
struct Verdict {
  Facets Says = 0;
  bool Padding = false;
  /// The size of the largest declaration that has a say.
  uint64_t Extent = 0;

  /// Whether a cell is only there because an array beside this byte folded its table.
  bool rulesOut(Facet F, uint64_t Period) const {
    return Period && Period < Extent && (Says || Padding) && !(Says & only(F));
  }
  bool rulesOut(const PlacedCell &C) const { return rulesOut(C.F, C.Period); }
};

/// For how long, from some byte on, evidence repeats itself and with what period.
struct Regularity {
  uint64_t Period = 1, Length;

  void repeatEvery(uint64_t Bytes);
  void endAfter(uint64_t Bytes) { Length = std::min(Length, Bytes); }
};

class DeclaredTypes {
public:
  DeclaredTypes(const MemoryGraph &Graph, const llvm::DataLayout &DL) : Graph(Graph), DL(DL) {}

  Verdict at(llvm::ArrayRef<Address> Places) const;

  /// Whether a float cell at `A` may be a float that an access of another type reads or writes. It
  /// is not if it only belongs to an array beside, or to another class with a place in the node.
  bool mayBePunned(Address A, Facet F, uint64_t Period, bool AsMember) const;

  /// Whether accesses of `Size` bytes go through a whole object piece by piece, and not along an
  /// array in it. The member that they start at then says nothing about them.
  bool isWalk(Address A, uint64_t Size) const;

  /// Narrows `R`, which is about the `Limit` bytes from `A`, by the declarations there.
  void narrow(Regularity &R, Address A, uint64_t Limit) const;

  /// The largest element type that is declared to start at `A`, or null.
  llvm::Type *elementAt(Address A) const;
  /// Those that start there too and are no part of it, as the node stands for other objects as
  /// well.
  llvm::SmallVector<llvm::Type *, 2> rivalsAt(Address A, llvm::Type *Element) const;

  /// The member of a declared struct that is an integer or an array of them, from `A` to its end.
  struct Integers {
    uint64_t Bytes = 0;
    bool IsArray = false;
  };
  Integers integersAt(Address A) const;
  /// Whether the bytes may be those of packed floats. A member that is a single integer is no part
  /// of the packed bytes beside it.
  bool mayBePacked(Address A) const;

  /// Visits the scalars of a type at an address, with long arrays as strides.
  using Visitor = llvm::function_ref<void(Address, Facet, uint64_t Size)>;
  void forEachScalar(Address A, llvm::Type *Ty, Visitor Visit) const;

private:
  int64_t offsetInto(const Declaration &D, Address A) const;
  llvm::Type *descend(llvm::Type *Ty, uint64_t &Offset) const;
  llvm::Type *innermostAt(llvm::Type *Ty, uint64_t Offset) const;

  const MemoryGraph &Graph;
  const llvm::DataLayout &DL;
};

} // namespace kinase

#endif
