// Serves the requests of one module.
#ifndef KINASE_DRIVER_SERVER_H
#define KINASE_DRIVER_SERVER_H

#include "Analysis/ProgramFacts.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

/// Is shown the analyses of each request.
using Observer = llvm::function_ref<void(const ActivityAnalysis &, const ProgramFacts &)>;

/// Whether the module uses anything of the interface. One that does not is left untouched.
bool usesInterface(const llvm::Module &M);

/// `Pristine` says that the module is as the front end made it.
void serveRequests(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses, bool Pristine,
                   Observer Observe = nullptr);

/// Analyses each function as if all its pointers were duplicated and all its floats active.
void analyzeWithDefaults(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses,
                         Observer Observe);

} // namespace kinase

#endif
