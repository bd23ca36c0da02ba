// Calls to a derivative of any width, in terms of one bundle for each direction.
#ifndef KINASE_VECTORMODE_CALLS_H
#define KINASE_VECTORMODE_CALLS_H

#include "Core/Derivative.h"

namespace kinase {

/// The arguments for the call. The first bundle gives what the directions share.
Values flattenDirections(const Signature &Own, llvm::ArrayRef<Bundle> Directions);

llvm::SmallVector<Bundle, 1> resultsOfDirections(llvm::IRBuilderBase &B, const Signature &Own,
                                                 llvm::Value *Call, unsigned Width);

/// What a request returns for one leaf of the result: its tangent, its shadow, or those of a
/// constant.
llvm::Value *tangentOfResult(const Bundle &Results, size_t Leaf, llvm::Type *Ty);

/// The arguments for a function of this type.
Values packArguments(llvm::IRBuilderBase &B, const llvm::FunctionType &Ty,
                     llvm::ArrayRef<llvm::Value *> Leaves);

} // namespace kinase

#endif
