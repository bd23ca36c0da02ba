// Moves the loads of pointers and sizes out of a nest, where LICM may not.
//
// In `for (i < m->rows) for (j < m->columns) ... m->data[...]`, `m->data` is loaded only if there
// are columns, and nothing else says that it can be. So the load goes before the nest together
// with its guards. The addresses in the nest are then affine.
#ifndef KINASE_LOOPS_HOISTING_H
#define KINASE_LOOPS_HOISTING_H

#include "llvm/IR/PassManager.h"

namespace kinase {

/// Says whether there were any.
bool hoistGuardedLoads(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
