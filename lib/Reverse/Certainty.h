// Finds the values that reach a use on every path.
//
// The adjoint of any other value may be zero because the value was not selected. It then has to
// stay zero whatever the partials are, which takes a test at each of them.
#ifndef KINASE_REVERSE_CERTAINTY_H
#define KINASE_REVERSE_CERTAINTY_H

#include "Core/Facts.h"

#include "llvm/ADT/DenseSet.h"

namespace kinase {

/// `Order` has each instruction after those that it uses, phis aside.
llvm::DenseSet<const llvm::Value *> findAlwaysUsed(const FunctionFacts &Facts,
                                                   llvm::ArrayRef<llvm::Instruction *> Order);

} // namespace kinase

#endif
