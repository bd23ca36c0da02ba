// What a store, copy or fill does to the shadow of its destination, byte by byte.
#ifndef KINASE_ANALYSIS_LAYOUTS_H
#define KINASE_ANALYSIS_LAYOUTS_H

#include "Analysis/Activity.h"

namespace kinase {

/// Takes time in proportion to the types involved, not to the number of bytes.
Layout layoutOfWrite(const ActivityAnalysis &Activity, Site Write);

/// Where a block of any length may hold active floats.
llvm::SmallVector<Run, 0> floatsOfBlock(const ActivityAnalysis &Activity, Address Block);

} // namespace kinase

#endif
