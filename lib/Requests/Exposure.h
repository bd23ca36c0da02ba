// Brings each request to where its function and its markers can be seen.
//
// Programs pass those through wrappers, small structs and lambdas, and expect the optimiser to see
// through that. This does the same at every level, and only as far as a request needs it.
#ifndef KINASE_REQUESTS_EXPOSURE_H
#define KINASE_REQUESTS_EXPOSURE_H

#include "llvm/IR/PassManager.h"

namespace kinase {

class Target;

/// Afterwards a request for `c ? f : g` has become one for `f` and one for `g`, and one for any
/// other pointer has become guesses.
void exposeRequests(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses,
                    const Target *Machine);

/// Promotes locals to registers and folds constants, at `-O0` too.
void promoteLocals(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// Takes the bodies of those that have no callers left, as the requests in them mean nothing.
void dropUnusedWrappers(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses,
                        llvm::function_ref<bool(llvm::Function &)> IsWrapper);

/// Leaves no reference to a marker or an entry point for the linker.
void removeInterface(llvm::Module &M);

} // namespace kinase

#endif
