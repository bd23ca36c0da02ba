// Static variables that nothing but the differentiated function uses, such as its work arrays.
#ifndef KINASE_ANALYSIS_OWNSTATICS_H
#define KINASE_ANALYSIS_OWNSTATICS_H

#include "Analysis/Types.h"

namespace kinase {

/// The nodes that only such variables lead to. Earlier calls ran the same code, so none of them can
/// have given the caller a pointer there, or kept one of the caller's.
llvm::BitVector findOwnStatics(const TypeAnalysis &Types);

} // namespace kinase

#endif
