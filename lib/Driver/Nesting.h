// Requests that lie inside the function of another.
#ifndef KINASE_DRIVER_NESTING_H
#define KINASE_DRIVER_NESTING_H

#include "llvm/IR/InstrTypes.h"

namespace kinase {

/// Whether a request that is still to be served may reach this one.
bool mayBeNested(const llvm::CallBase &Request);

} // namespace kinase

#endif
