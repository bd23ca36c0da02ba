// Counts of iterations that grow with each derivative that is taken of their function.
#ifndef KINASE_DIFFERENTIATE_EXTRAITERATIONS_H
#define KINASE_DIFFERENTIATE_EXTRAITERATIONS_H

#include "Core/CallRule.h"

namespace kinase {

/// An `i64` that is `Count` in the function itself, and has `Extra` more in each derivative.
llvm::Value *createIterationCount(llvm::IRBuilderBase &B, llvm::Value *Count, llvm::Value *Extra);

/// A copy of a function in normal form, in which each such count has had its extra added once more.
/// Null if it has none.
llvm::Function *addExtraIterations(llvm::Function &Normal, const Registry &Registered, Mode M);

/// Replaces them by their counts, once no more derivatives are to be taken.
void lowerExtraIterations(llvm::Module &M);

} // namespace kinase

#endif
