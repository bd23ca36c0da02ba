// What a program is seen to read of a decomposition's results. Seeds can't tell a vector that is
// unused from one that is multiplied by zero: see Note [Ties] in Spectra.h.
#ifndef KINASE_LIBRARY_BLAS_READS_H
#define KINASE_LIBRARY_BLAS_READS_H

#include "llvm/IR/InstrTypes.h"

namespace kinase::blas {

struct Reads {
  /// Whether what the routine leaves in the matrix is read, other than to decompose it again.
  bool Matrix = false;
  /// How many of the values, from the first, may be read. Negative if there is no bound.
  int64_t Values = 0;
};

/// Looks at the code after the call, in its function and in the callers and callees of that.
Reads findReads(const llvm::CallBase &Call, const llvm::Value *Matrix, const llvm::Value *Values,
                llvm::Type *Real);

} // namespace kinase::blas

#endif
