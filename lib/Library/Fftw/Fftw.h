// Derivatives of FFTW's transforms. docs/libraries.md says what is covered.
#ifndef KINASE_LIBRARY_FFTW_FFTW_H
#define KINASE_LIBRARY_FFTW_FFTW_H

#include "NormalForm/NormalForm.h"

namespace kinase {

/// Says what the library's functions do, unless the program has done so itself.
void addFftwRules(llvm::Module &M, Registry &Registered);

/// Turns the executions of plans below a normal form into calls that have rules. Returns the normal
/// form to use from then on. `IsHidden` tells whether its active data is out of any plan's reach.
llvm::Function &exposeTransforms(llvm::Function &Root, const Registry &Registered,
                                 Normalizer &Normal, llvm::FunctionAnalysisManager &Analyses,
                                 llvm::function_ref<bool(llvm::Function &)> IsHidden);

/// If any derivative executes a plan, has the module's planners note what their plans do.
void linkFftwRuntime(llvm::Module &M);

} // namespace kinase

#endif
