// Split derivatives: a run is recorded now, and its adjoint or tangent is taken later.
#ifndef KINASE_DIFFERENTIATE_SPLIT_H
#define KINASE_DIFFERENTIATE_SPLIT_H

#include "Differentiate/Context.h"
#include "Reverse/Split/Tape.h"

namespace kinase {

/// The augmented primal of `F`, whose tape names the code for each of `Uses`, one for each mode.
/// `ReturnsShadow` says that the result is a pointer, and that its shadow is wanted with it.
llvm::Expected<llvm::Function *> differentiateSplit(llvm::Function &F, const SplitSignature &Split,
                                                    llvm::ArrayRef<Config> Uses,
                                                    bool ReturnsShadow);

/// The size of a tape for those uses that spares the augmented primal an allocation, if any does.
llvm::Expected<uint64_t> bestTapeSize(llvm::Function &F, llvm::ArrayRef<Config> Uses);

} // namespace kinase

#endif
