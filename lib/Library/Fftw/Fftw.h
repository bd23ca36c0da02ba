// Derivatives of FFTW's transforms. docs/libraries.md says what is covered.
#ifndef KINASE_LIBRARY_FFTW_FFTW_H
#define KINASE_LIBRARY_FFTW_FFTW_H

#include "Analysis/Config.h"
#include "NormalForm/NormalForm.h"

namespace kinase {

/// Says what the library's functions do, unless the program has done so itself.
void addFftwRules(llvm::Module &M, Registry &Registered);

/// Whether the module has any means to execute a plan.
bool executesPlans(llvm::Module &M);

/// Turns the executions of plans below a normal form into calls that have rules. Returns the normal
/// form to use from then on, or null if there are none.
llvm::Function *exposeTransforms(llvm::Function &Root, const Config &Q, const Registry &Registered,
                                 Normalizer &Normal, llvm::FunctionAnalysisManager &Analyses);

/// If any derivative executes a plan, has the module's planners note what their plans do.
void linkFftwRuntime(llvm::Module &M);

} // namespace kinase

#endif
