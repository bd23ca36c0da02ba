// Carries a plan out: lays out the tape, fills it, and replaces the placeholders.
#ifndef KINASE_TAPE_STORAGE_H
#define KINASE_TAPE_STORAGE_H

#include "Tape/Plan.h"
#include "Target/Target.h"

namespace kinase {

struct TapeMemory {
  const Target &Machine;
  llvm::Value *Arena;
  llvm::AAMDNodes Scopes;
  /// The adjoint's parameter, if the sweeps are split.
  llvm::Value *Frame;
};

/// Returns the frame that the augmented primal has to leave, which may be a null pointer. If the
/// sweeps are not split, the reverse one may go on naming values that are computed once on every
/// path.
llvm::Value *emitTape(const Sweeps &S, const TapePlan &Plan, const TapeMemory &Memory);

} // namespace kinase

#endif
