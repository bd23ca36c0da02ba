// Writes down what the type analysis knows of the caller's memory, for the search in Sessions.h.
#ifndef KINASE_LIBRARY_MPI_SHAPES_H
#define KINASE_LIBRARY_MPI_SHAPES_H

#include "Analysis/Activity.h"

namespace kinase::mpi {

bool hasFloatCells(const Node &N);

/// A table of `MpiShape`s.
class ShapeTable {
public:
  explicit ShapeTable(const ActivityAnalysis &Activity);

  /// The index of the shape at an address, which may be unknown. At least `Extent` bytes are there.
  uint64_t add(Address A, uint64_t Extent = 0);

  bool leadsToFloats(Address A) const { return A && Leading[Graph.resolve(A).Node]; }

  /// Adds the shapes that the others lead to, and returns a constant with them all.
  llvm::GlobalVariable *finish(llvm::Module &M);

private:
  uint64_t recordSizeAt(Address A) const;
  void addPointers(Address A, uint64_t Extent);

  const ActivityAnalysis &Activity;
  const MemoryGraph &Graph;
  llvm::BitVector Leading;
  /// By node: the structs that the function's own accesses show. The caller's declarations are of
  /// no use, as it may pass one member with a shadow for that alone.
  llvm::DenseMap<unsigned, llvm::SmallVector<Declaration, 1>> Records;
  std::map<std::tuple<unsigned, int64_t, uint64_t>, uint64_t> Indices;
  std::vector<uint64_t> Words;
  /// The words that are to hold the index of a shape.
  llvm::SmallVector<std::pair<size_t, Address>> Pending;
};

} // namespace kinase::mpi

#endif
