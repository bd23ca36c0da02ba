// Bodies for library functions that move pointers or active data out of the compiler's sight, and
// for the special functions that derivatives need but libm lacks. Their sources are in `Models/`.
#ifndef KINASE_RULES_MODELS_H
#define KINASE_RULES_MODELS_H

#include "llvm/IR/Module.h"

namespace kinase {

/// An internal function of the same type that does what the declared one does, or null. It is made
/// once for each module, and the declaration is left as it is.
llvm::Function *findModel(llvm::Function &Declaration);

/// Defines the special functions that emitted partials call.
void linkMathRuntime(llvm::Module &M);

} // namespace kinase

#endif
