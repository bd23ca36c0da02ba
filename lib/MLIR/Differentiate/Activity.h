// Which values carry a derivative.
//
// A value is active if it varies with an argument in `wrt`, and a result varies with it. Both are
// searches in one graph, whose edges the rules supply. Integers are not in the graph. Memory and
// the bits of floats are a single node, so a derivative that goes that way is found and refused.
#ifndef KINASE_MLIR_DIFFERENTIATE_ACTIVITY_H
#define KINASE_MLIR_DIFFERENTIATE_ACTIVITY_H

#include "MLIR/Dialect/Dialect.h"

namespace mlir::kinase {

/// The graph, as the rules see it.
class Flow {
public:
  /// Says that `To` varies with `From`.
  void connect(Value From, Value To);
  /// Says that each result varies with each operand.
  void connectAll(Operation *Op);
  /// Adds the operations of a block.
  void visit(Block &Body);
  /// Says that the operation has no derivative, which is an error if it turns out to need one.
  void refuse(Operation *Op, const Twine &CauseAndCure);

private:
  friend class Activity;
  using Edges = DenseMap<Value, SmallVector<Value, 2>>;
  struct Refusal {
    Operation *Op;
    SmallVector<Value> Inputs, Outputs;
    std::string Message;
  };

  void visit(Operation *Op);

  Edges Users, Sources;
  SmallVector<Refusal> Refusals;
};

class Activity {
public:
  Activity(func::FuncOp Function, ArrayRef<int64_t> Wrt);

  bool isActive(Value V) const { return Varied.contains(V) && Useful.contains(V); }
  bool isActive(Operation *Op) const {
    return any_of(Op->getResults(), [&](Value Result) { return isActive(Result); });
  }

  /// Reports each operation that needs a derivative and has none.
  LogicalResult reportObstacles() const;

private:
  Flow Graph;
  DenseSet<Value> Varied, Useful;
};

} // namespace mlir::kinase

#endif
