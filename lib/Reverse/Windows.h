// Finds the stencils whose neighbouring loads can share their place on the tape.
#ifndef KINASE_REVERSE_WINDOWS_H
#define KINASE_REVERSE_WINDOWS_H

#include "Tape/Sweeps.h"

namespace kinase {

/// Fills in `S.Windows`, for the counted loops that have a reverse.
void findWindows(Sweeps &S, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
