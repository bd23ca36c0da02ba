// The scaffolding of one function of a derivative that a rule defines.
#ifndef KINASE_LIBRARY_RULEBODY_H
#define KINASE_LIBRARY_RULEBODY_H

#include "Core/CallRule.h"

namespace kinase {

/// For primals whose parameters are scalars, so that leaves are arguments.
class RuleBody {
public:
  /// Starts the tangent or the augmented primal.
  static RuleBody first(const Emission &E) { return {E, /*IsSecond=*/false}; }
  /// Starts the adjoint, which does nothing if the augmented primal has left no frame.
  static RuleBody second(const Emission &E) { return {E, /*IsSecond=*/true}; }

  /// The shadow of a pointer argument, or a null pointer where it is constant.
  llvm::Value *shadow(unsigned Argument);
  /// Makes the call that the rule is for. Null if that has no result.
  llvm::Value *callPrimal();
  /// The request's in an augmented primal, and else one that lasts until `finish`.
  llvm::Value *arena();
  /// The frame of this direction, which is asked for once. The adjoint gets that of the augmented
  /// primal.
  llvm::Value *frame(uint64_t Bytes);

  /// `Floats` are the result's tangent, or in reverse mode the gradient of each argument. Those
  /// that are null or missing are zero.
  void finish(llvm::Value *Result = nullptr, llvm::ArrayRef<llvm::Value *> Floats = {});
  /// For any result. The frame is that of `frame`, unless the bundle has its own.
  void finish(Bundle Results);

  const FunctionFacts &Facts;
  llvm::IRBuilder<> B;
  Bundle Given;
  /// Those of the call, with spare memory for an output that the caller does not need.
  Values Arguments;

private:
  RuleBody(const Emission &E, bool IsSecond);

  const Emission &E;
  Signature Own;
  bool IsSecond;
  llvm::Value *Scratch = nullptr, *Frames = nullptr;
};

} // namespace kinase

#endif
