// Requests that lie inside the function of another.
#ifndef KINASE_REQUESTS_NESTING_H
#define KINASE_REQUESTS_NESTING_H

#include "llvm/IR/InstrTypes.h"

namespace kinase {

/// Whether a request that is still to be served may reach this one.
bool mayBeNested(const llvm::CallBase &Request);

} // namespace kinase

#endif
