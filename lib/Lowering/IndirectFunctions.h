// Functions whose body the loader chooses: `ifunc`, `target_clones` and their kin.
#ifndef KINASE_LOWERING_INDIRECTFUNCTIONS_H
#define KINASE_LOWERING_INDIRECTFUNCTIONS_H

#include "llvm/IR/Module.h"

namespace kinase {

/// Gives each an ordinary function that calls the loader's choice through a pointer, and puts that
/// in its place in the uses that `Matters` accepts.
void lowerIndirectFunctions(llvm::Module &M, llvm::function_ref<bool(llvm::Use &)> Matters);

} // namespace kinase

#endif
