// Memory in which several lanes keep their floats side by side, element by element.
//
// What one lane alone would keep at offset `O` lies, for all `Width` of them, at `O * Width`. So
// one pointer serves all lanes and leads to a vector, and all sizes and offsets are `Width` times
// as large. Batches keep their scratch like this, and vector mode the shadows of private blocks.
//
// The code is that of one lane: see Note [Emitting for vector mode].
#ifndef KINASE_CORE_INTERLEAVING_H
#define KINASE_CORE_INTERLEAVING_H

#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// A number of bytes, `Width` times over.
llvm::Value *createScaledSize(llvm::IRBuilderBase &B, llvm::Value *Bytes, unsigned Width);

/// The address that lies `Width` times as far from `Base` as `GEP` does from its own.
llvm::Value *createScaledAddress(llvm::IRBuilderBase &B, const llvm::GetElementPtrInst &GEP,
                                 llvm::Value *Base, unsigned Width);

/// One float for each lane, next to each other.
struct LanePlace {
  /// That of the first lane. It does not vary.
  llvm::Value *Address;
  llvm::Align Alignment;
  unsigned Width;
  llvm::AAMDNodes Scopes = llvm::AAMDNodes();

  /// Each lane takes or gives its part of one vector.
  llvm::Value *load(llvm::IRBuilderBase &B, llvm::Type *Ty) const;
  void store(llvm::IRBuilderBase &B, llvm::Value *V) const;
};

} // namespace kinase

#endif
