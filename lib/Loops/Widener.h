// Turns functions for one lane into functions for several, which do what the lanes share only once.
// A lane holds one direction in vector mode, and one iteration in a batch.
#ifndef KINASE_LOOPS_WIDENER_H
#define KINASE_LOOPS_WIDENER_H

#include "llvm/IR/Function.h"
#include "llvm/Support/Error.h"

namespace kinase {

/// Defines the wide counterpart of a function that has a lane signature and a body. The functions
/// with such signatures that it calls have to be widened too, before or after. At width one a
/// function is its own counterpart.
llvm::Expected<llvm::Function *> widen(llvm::Function &Narrow, unsigned Width);

} // namespace kinase

#endif
