// Gives allocas and heap blocks their zeroed shadows, and releases them, as `Placement` says.
#ifndef KINASE_SHADOW_ALLOCATIONS_H
#define KINASE_SHADOW_ALLOCATIONS_H

#include "Rules/LibraryFunctions.h"
#include "Target/Target.h"

namespace kinase {

class ShadowAllocator {
public:
  /// `Arena` is null in forward mode.
  ShadowAllocator(const Target &Machine, llvm::Value *Arena, unsigned Width)
      : Machine(Machine), Arena(Arena), Width(Width) {}

  /// Returns the shadow. The allocation itself may be replaced.
  llvm::Value *allocate(llvm::AllocaInst &Local, Placement Place) const;
  llvm::Value *allocate(llvm::CallBase &Call, const LibraryFunction &Known,
                        const ValueFacts &Facts) const;

  /// `Shadow` is null at run time where the block has none.
  void release(llvm::CallBase &Call, const LibraryFunction &Known, const ValueFacts &Facts,
               llvm::Value *Shadow) const;

  /// Makes a bound on a block's size hold for its shadow too.
  void measure(llvm::CallBase &Call, const LibraryFunction &Known, llvm::Value *Shadow) const;
  static void note(llvm::CallBase &Call, const LibraryFunction &Known, llvm::Value *Shadow);

private:
  llvm::Value *allocateWithin(llvm::CallBase &Call, const LibraryFunction &Known) const;
  llvm::Value *allocateBeside(llvm::CallBase &Call, const LibraryFunction &Known,
                              const HandoverFacts &Handover) const;
  llvm::Value *allocateInArena(llvm::IRBuilderBase &B, llvm::CallBase &Call,
                               const LibraryFunction &Known, llvm::Value *Bytes) const;
  llvm::Value *moveToArena(llvm::CallBase &Call, const LibraryFunction &Known) const;
  llvm::Value *isRefused(llvm::CallBase &Call, const LibraryFunction &Known) const;
  llvm::Function &wrapperFor(llvm::CallBase &Call, bool Allocates) const;
  llvm::CallBase &callWrapper(llvm::CallBase &Call, llvm::Value *Refused, bool Allocates) const;
  void defer(llvm::IRBuilderBase &B, llvm::CallBase &Call, const LibraryFunction &Known,
             llvm::Value *Block) const;

  const Target &Machine;
  llvm::Value *Arena;
  unsigned Width;
};

} // namespace kinase

#endif
