// Outputs that are marked `enzyme_dupnoneed`.
//
// The function may read such an output back through another pointer, so it is written like any
// other unless nothing else can lead to it. But it may also be null, and must then not be written.
// Where that shows only at run time, the request gets a version for each case.
#ifndef KINASE_REQUESTS_UNNEEDEDOUTPUTS_H
#define KINASE_REQUESTS_UNNEEDEDOUTPUTS_H

#include "Requests/Request.h"

namespace kinase {

bool mayStayUnwritten(const Request::Parameter &Output, const llvm::CallBase &Call);

/// The request, and then its copies in which outputs are plainly null.
llvm::SmallVector<llvm::CallBase *, 1> splitByNullOutputs(llvm::CallBase &Call,
                                                          const Target &Machine);

} // namespace kinase

#endif
