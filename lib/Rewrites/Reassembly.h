// Lets the pieces of a gradient come together before they are added to a shadow.
//
// Code that copies a float byte by byte gets its adjoint byte by byte, and those can't be added one
// at a time to what the shadow holds already. So the float is loaded whole, once, and the pieces
// are taken from that. Their adjoints then meet in a register.
#ifndef KINASE_REWRITES_REASSEMBLY_H
#define KINASE_REWRITES_REASSEMBLY_H

#include "Analysis/Activity.h"

namespace kinase {

/// Rewrites the functions in place, and says whether they have to be analysed again.
bool reassemblePieces(const ActivityAnalysis &Activity, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
