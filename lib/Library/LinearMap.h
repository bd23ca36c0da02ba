// The rule for run-time support that multiplies an array by a constant matrix:
//
//   void map(void *Matrix, int64_t Step, Real *In, Real *Out, ...);
//
// The steps of MapStep.h are linear in the pair of arrays, and each is the transpose of the other.
// So a tangent is the same step on the shadows, an adjoint is the other step, and derivatives of
// any order need nothing more. A null `Out` leaves nothing to do. Further arguments are for the
// program's own call, and are null in a derivative.
#ifndef KINASE_LIBRARY_LINEARMAP_H
#define KINASE_LIBRARY_LINEARMAP_H

#include "Core/CallRule.h"

namespace kinase {

struct LinearMap {
  llvm::Type *Real;
  /// Whether the program's own call may overwrite `In` too.
  bool DestroysInput = false;
  /// Names `int64_t bytes(Matrix, int64_t IsOutput)`, if the call may be made on copies.
  std::string Bytes = {};
  /// Name `void keep(Matrix)` and `void release(Matrix)`, if the matrix would not last otherwise.
  std::string Keep = {}, Release = {};
};

void addLinearMap(Registry &Registered, llvm::StringRef Symbol, const LinearMap &Map);

} // namespace kinase

#endif
