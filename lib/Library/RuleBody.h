// The scaffolding of one function of a derivative that a rule with stated effects defines.
#ifndef KINASE_LIBRARY_RULEBODY_H
#define KINASE_LIBRARY_RULEBODY_H

#include "Core/CallRule.h"

namespace kinase {

/// For primals whose parameters and result are scalars, so that leaves are arguments.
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
  /// Calls a function by name, declaring it if need be.
  llvm::Value *call(const llvm::Twine &Name, llvm::Type *Result,
                    llvm::ArrayRef<llvm::Value *> Operands);

  /// `Floats` are the result's tangent, or in reverse mode the gradient of each argument. Those
  /// that are null or missing are zero.
  void finish(llvm::Value *Result = nullptr, llvm::ArrayRef<llvm::Value *> Floats = {},
              llvm::Value *Frame = nullptr);

  const FunctionFacts &Facts;
  llvm::IRBuilder<> B;
  Bundle Given;
  /// Those of the call, with spare memory for an output that the caller does not need.
  Values Arguments;

private:
  RuleBody(const Emission &E, bool IsSecond);

  Signature Own;
  bool IsSecond;
};

} // namespace kinase

#endif
