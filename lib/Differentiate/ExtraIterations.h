// Counts of iterations that grow with each derivative that is taken of their function.
#ifndef KINASE_DIFFERENTIATE_EXTRAITERATIONS_H
#define KINASE_DIFFERENTIATE_EXTRAITERATIONS_H

#include "Core/CallRule.h"

namespace kinase {

/// A copy of a function in normal form, in which each iteration count has had its extra added once
/// more. Null if it has none.
llvm::Function *addExtraIterations(llvm::Function &Normal, const Registry &Registered, Mode M);

} // namespace kinase

#endif
