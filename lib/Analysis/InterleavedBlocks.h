// Finds the blocks for which the directions of vector mode can share one interleaved shadow (see
// Core/Interleaving.h). A load or store of their derivatives is then one access to a vector.
//
// All objects of a node have the same layout, as one pointer may lead to any of them. A node
// qualifies if it holds only `float`s or only `double`s, is made by the request and ends with it,
// and each instruction that has a pointer into it stays right when offsets are scaled. "Not
// interleaved" is the safe answer, and that for any instruction that is not listed.
//
// The shadow of such a pointer is the same in all directions. It is passed and stored as any other.
#ifndef KINASE_ANALYSIS_INTERLEAVEDBLOCKS_H
#define KINASE_ANALYSIS_INTERLEAVEDBLOCKS_H

#include "Analysis/Activity.h"

namespace kinase {

class InterleavedBlocks : ActivityClient {
public:
  explicit InterleavedBlocks(const ActivityAnalysis &Activity);

  /// The type of the floats in the block that `V` points into or releases, if its shadow is
  /// interleaved. Null otherwise.
  llvm::Type *of(const Instance &In, const llvm::Value *V) const;

private:
  llvm::Type *onlyFloatOf(unsigned Id) const;
  bool writesWholeFloats(Site Write, llvm::Type *FloatTy) const;
  bool accessesWholeFloats(Site S, Address A) const;
  bool canScale(Site S, const llvm::Value *Pointer, Address A) const;
  void visit(Site S, llvm::SmallVectorImpl<unsigned> &Exposed);

  /// By node. Empty if the request has no use for interleaved shadows.
  std::vector<llvm::Type *> Floats;
};

} // namespace kinase

#endif
