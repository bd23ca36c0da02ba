// Applies a partial to a tangent or an adjoint. It is the same in both modes.
#ifndef KINASE_RULES_CHAINRULE_H
#define KINASE_RULES_CHAINRULE_H

#include "Rules/IRRules.h"

namespace kinase {

/// With `Guard`, a change of zero gives zero even where the partial is infinite or NaN.
llvm::Value *applyPartial(llvm::IRBuilderBase &B, llvm::Value *Change, Partial P, bool Guard);

/// The sum of two derivatives. The source fixes no order for these, so they may be reassociated.
llvm::Value *createSum(llvm::IRBuilderBase &B, llvm::Value *Left, llvm::Value *Right);

} // namespace kinase

#endif
