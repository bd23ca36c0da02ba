// Logs and replays a call whose rule knows the extents of its operands, such as one to BLAS.
//
// The recorder copies the operands. The player's derivative is that of the same call on the copies,
// with the shadows of the originals.
#ifndef KINASE_REVERSE_SPLIT_CALLS_H
#define KINASE_REVERSE_SPLIT_CALLS_H

#include "Core/CallRule.h"

namespace kinase {

/// Emits, before the call, the code that makes its note. `Log` is the address of a `KinaseLog`.
llvm::Value *recordCall(llvm::CallBase &Call, const CallRule &Rule, llvm::Value *Log);

/// Is the rule of a function that takes the arguments of the call, and then its note.
class ReplayedCall final : public CallRule {
public:
  /// Puts a call to that function in the place of `Call`, in its function and in the facts.
  ReplayedCall(llvm::CallBase &Call, llvm::Value *Note, FunctionFacts &Caller);

  bool knowsVectorMode() const override { return true; }
  void define(const Emission &E) const override;

private:
  void defineFirst(const Emission &E, const DerivativeKey &Inner) const;

  FunctionFacts OnCopies, Own;
  Effects Stated;
};

} // namespace kinase

#endif
