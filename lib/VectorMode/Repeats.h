// A rule knows nothing of vector mode, so it is run once for each direction. As it does the work of
// its function too, that is right only if doing this work again changes nothing, or if it is undone
// in between (Rehearsal.h).
#ifndef KINASE_VECTORMODE_REPEATS_H
#define KINASE_VECTORMODE_REPEATS_H

#include "Core/Derivative.h"

#include "llvm/Support/Error.h"

namespace kinase {

/// Whether the function may write to what the parameter leads to.
bool mayChange(const llvm::Argument &Parameter);

/// Defines the derivative, which is then to be widened, by calls to the rule's derivative at width
/// one.
llvm::Error repeatRule(const Emission &E);

} // namespace kinase

#endif
