// The hidden shadows of the globals that one request's active data passes through.
#ifndef KINASE_SHADOW_GLOBALSHADOWS_H
#define KINASE_SHADOW_GLOBALSHADOWS_H

#include "Target/Target.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/IRBuilder.h"

namespace kinase {

class GlobalShadows {
public:
  explicit GlobalShadows(unsigned Width) : Width(Width) {}

  llvm::GlobalVariable &of(llvm::GlobalVariable &Global);
  bool contains(llvm::GlobalVariable *Global) const { return Shadows.contains(Global); }
  bool empty() const { return Shadows.empty(); }

  /// Clears them all, and points those that lead to other globals at the others' shadows.
  void emitReset(llvm::IRBuilderBase &B, const Target &Machine) const;

private:
  unsigned Width;
  llvm::MapVector<llvm::GlobalVariable *, llvm::GlobalVariable *> Shadows;
};

} // namespace kinase

#endif
