// Pointers from one global to another, which were set before the request began.
#ifndef KINASE_ANALYSIS_GLOBALLINKS_H
#define KINASE_ANALYSIS_GLOBALLINKS_H

#include "llvm/IR/GlobalVariable.h"

namespace kinase {

struct GlobalLink {
  int64_t Offset;
  llvm::GlobalVariable *Target;
  int64_t TargetOffset;
};

/// The mutable globals, and tables of them, that `Holder` is initialised or anywhere assigned to
/// point to.
llvm::SmallVector<GlobalLink, 0> linksFrom(llvm::GlobalVariable &Holder);

/// The shadow that `!enzyme_shadow` names for a global, or null. The program owns it, like that of
/// an argument.
llvm::GlobalVariable *namedShadowOf(const llvm::GlobalVariable &G);

} // namespace kinase

#endif
