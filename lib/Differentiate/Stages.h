// The stages that all kinds of derivative go through. Differentiate.cpp says in which order.
#ifndef KINASE_DIFFERENTIATE_STAGES_H
#define KINASE_DIFFERENTIATE_STAGES_H

#include "Differentiate/Primal.h"

namespace kinase {

/// Fails if the module's machine has no derivatives at all.
llvm::Error checkTarget(const ModuleContext &Context);

/// The normal form of `F`, if that can have a derivative.
llvm::Expected<llvm::Function *> normalize(llvm::Function &F, const Config &Q);

/// The analyses need the size of every value.
std::optional<Problem> findScalableVector(llvm::Function &Root);

/// The rewrites that are made once: for libraries, extra iterations, shortcuts and the machine.
llvm::Error prepare(Primal &P);

/// The rewrites that the analyses call for, lest a derivative be lost: checks for lost slopes,
/// floats that are put together from pieces, MPI's sessions, and then borrowed shadows.
void repair(Primal &P);

/// Gives the loops the shapes that are cheapest to differentiate.
void optimizeLoops(Primal &P);

} // namespace kinase

#endif
