// Replaces the requests of a module by calls to their derivatives.
#ifndef KINASE_REQUESTS_REQUESTS_H
#define KINASE_REQUESTS_REQUESTS_H

#include "Differentiate/Context.h"

namespace kinase {

/// Whether the module uses anything of the interface. One that does not is left untouched.
bool usesInterface(llvm::Module &M);

/// Lowers the hints and exposes the requests. `Pristine` says that the module is as the front end
/// made it.
ModuleContext prepareModule(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses,
                            bool Pristine);

/// Does that and all the rest. `Inspect` is as in `ModuleContext`.
void replaceRequests(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses, bool Pristine,
                     ModuleContext::Inspector Inspect = nullptr);

/// Whether a request of a pristine module would be refused for a `Problem::MissingBody`. It is
/// tried on a copy, and nothing is reported.
bool lacksBodies(const llvm::Module &M, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
