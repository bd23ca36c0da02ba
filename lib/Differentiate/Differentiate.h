// The core of Kinase: from a function to its derivative.
//
//   ModuleContext Context(M, Analyses);
//   Expected<Function *> Gradient = differentiate(F, defaultConfig(F, Context, Mode::Reverse));
//   ...  // call it, as `Context.signatureOf(**Gradient)` says
//   Context.finish();
//
// Each error is a `DerivativeError`. Its problems point into the module, and hold until the context
// is used again.
#ifndef KINASE_DIFFERENTIATE_DIFFERENTIATE_H
#define KINASE_DIFFERENTIATE_DIFFERENTIATE_H

#include "Differentiate/Context.h"

namespace kinase {

/// Every pointer has a shadow, and every float is active.
Config defaultConfig(const llvm::Function &F, ModuleContext &Context, Mode M);

/// The tangent of `F`, or its gradient as one function. Equal configurations share it.
llvm::Expected<llvm::Function *> differentiate(llvm::Function &F, const Config &Q);

/// The problems that the analyses find in the way of that derivative. Nothing is emitted.
llvm::Error checkDifferentiable(llvm::Function &F, const Config &Q);

// Split derivatives: a run is recorded now, and its adjoint or tangent is taken later.

struct SplitSignature;

/// The augmented primal of `F`, whose tape names the code for each of `Uses`, one for each mode.
/// `ReturnsShadow` says that the result is a pointer, and that its shadow is wanted with it.
llvm::Expected<llvm::Function *> differentiateSplit(llvm::Function &F, const SplitSignature &Split,
                                                    llvm::ArrayRef<Config> Uses,
                                                    bool ReturnsShadow);

/// The size of a tape for those uses that spares the augmented primal an allocation, if any does.
llvm::Expected<uint64_t> bestTapeSize(llvm::Function &F, llvm::ArrayRef<Config> Uses);

} // namespace kinase

#endif
