// Turns a term into a batch of them.
#ifndef KINASE_REWRITES_WIDENING_H
#define KINASE_REWRITES_WIDENING_H

#include "Rewrites/Variation.h"

namespace kinase {

/// The first parameters of `Term` are those of the first lane. `Steps` says what each advances by
/// from lane to lane, and is null for a sum, to which the lanes then add in their order.
void widenTerm(llvm::Function &Term, llvm::ArrayRef<llvm::Value *> Steps, unsigned Width,
               llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
