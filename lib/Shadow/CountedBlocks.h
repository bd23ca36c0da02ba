// Repeats the operations of Note [Counted blocks] for the shadows of views.
#ifndef KINASE_SHADOW_COUNTEDBLOCKS_H
#define KINASE_SHADOW_COUNTEDBLOCKS_H

#include "Rules/LibraryFunctions.h"
#include "Target/Target.h"

namespace kinase {

class CountEmitter {
public:
  /// `Arena` is null in forward mode.
  CountEmitter(const Target &Machine, llvm::Value *Arena, unsigned Width, llvm::CallBase &Call,
               const ValueFacts &Facts)
      : Machine(Machine), Arena(Arena), Width(Width), Call(Call), Known(*findLibraryFunction(Call)),
        Facts(Facts) {}

  /// Returns the shadow of the new record.
  llvm::Value *allocate() const;

  /// `Shadow` is that of the owner or the record, and is null at run time where there is none.
  /// Returns the shadow of the result. The call may be replaced.
  llvm::Value *repeat(llvm::Value *Shadow) const;

private:
  void noteFreed(llvm::IRBuilderBase &B, llvm::Value *Shadow) const;
  void destroyOnClose(llvm::Value *Shadow) const;

  const Target &Machine;
  llvm::Value *Arena;
  unsigned Width;
  llvm::CallBase &Call;
  const LibraryFunction &Known;
  const ValueFacts &Facts;
};

} // namespace kinase

#endif
