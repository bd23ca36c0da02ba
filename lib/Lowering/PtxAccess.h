// Loads and stores that are written in PTX for the sake of a cache hint. The simulator shares this.
#ifndef KINASE_LOWERING_PTXACCESS_H
#define KINASE_LOWERING_PTXACCESS_H

#include "llvm/IR/InstrTypes.h"

namespace kinase::lowering {

/// If the inline assembly is one such access, puts plain accesses in its place and returns true.
bool lowerPtxAccess(llvm::CallBase &Call);

} // namespace kinase::lowering

#endif
