// The `kinase` dialect, and the interface of operations that have derivatives.
#ifndef KINASE_MLIR_DIALECT_DIALECT_H
#define KINASE_MLIR_DIALECT_DIALECT_H

#include "MLIR/Upstream.h"

namespace mlir::kinase {

class Flow;
class Sweep;

enum class Mode { Forward, Reverse };

/// Floats, complex floats, and dense ranked tensors of either.
bool isDifferentiable(Type Ty);

/// Which derivative of a function is wanted.
struct Request {
  Mode Direction;
  SmallVector<int64_t> Wrt;
  bool WithValue = false;

  /// The operands and results of this request for such a function.
  FunctionType typeFor(FunctionType Primal) const;
  StringRef mnemonic() const { return Direction == Mode::Forward ? "jvp" : "vjp"; }
  bool operator<(const Request &Other) const {
    return std::tie(Direction, Wrt, WithValue) <
           std::tie(Other.Direction, Other.Wrt, Other.WithValue);
  }
};

/// What a `kinase.jvp` or a `kinase.vjp` asks for.
Request requestOf(Operation *Op);

/// The request that a user's rule for this function answers: by all that can be differentiated.
Request requestForRule(func::FuncOp Function, Mode Direction);
/// The attribute of a function that names its rule.
inline StringRef ruleAttribute(Mode Direction) {
  return Direction == Mode::Forward ? "kinase.jvp" : "kinase.vjp";
}
/// The user's rule for one mode, or null.
func::FuncOp ruleOf(func::FuncOp Function, Mode Direction);
bool hasRule(func::FuncOp Function);

/// On an `scf.for`, how many copies of what it carries reverse mode may keep.
inline constexpr StringLiteral SnapshotsAttribute = "kinase.snapshots";

} // namespace mlir::kinase

#include "KinaseDialect.h.inc"
#include "KinaseInterface.h.inc"
#define GET_OP_CLASSES
#include "KinaseOps.h.inc"

#endif
