// Evaluates a function for several arguments at once, where that is the same as one after the
// other.
#ifndef KINASE_VECTORMODE_BATCH_H
#define KINASE_VECTORMODE_BATCH_H

#include "llvm/ADT/SmallBitVector.h"
#include "llvm/IR/Function.h"

namespace kinase {

/// The wide counterpart of a function in normal form, in which all results vary. Null if it has
/// effects, whose order would change, or if the lanes may take different paths through it.
llvm::Function *widenForBatch(const llvm::Function &Normal, const llvm::SmallBitVector &Varying,
                              unsigned Width);

} // namespace kinase

#endif
