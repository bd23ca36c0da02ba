// Emits all the derivatives that one primal needs, from a worklist. Its facts have been collected.
#ifndef KINASE_DIFFERENTIATE_DERIVATIVES_H
#define KINASE_DIFFERENTIATE_DERIVATIVES_H

#include "Differentiate/Primal.h"
#include "Shadow/GlobalShadows.h"

namespace kinase {

/// That of the tangent, or of the gradient as one function.
DerivativeKey keyOfEntry(Primal &P);

/// The function that a request calls. It clears the shadows of globals, owns the arena, and ignores
/// its own parameter for one. Where an argument points to a global that the function also uses by
/// name, the hidden shadow takes the place of the caller's for the call.
llvm::Expected<llvm::Function *> emitEntry(Primal &P);

/// The augmented primal and the adjoint, for an entry of another shape. That has to reset
/// `Globals`.
llvm::Expected<Derivative> emitSweeps(Primal &P, GlobalShadows &Globals);

} // namespace kinase

#endif
