// Which values carry a derivative.
//
// A value is active if it varies with an argument in `wrt`, and a result varies with it. Both are
// searches in one graph, whose edges the rules supply. An operation without a rule connects all
// that it takes or captures to all that it gives, and to memory, which is a single node.
//
// Comparisons and the conversions that are listed give constants. Any other integer that is made
// from a float may hold its bits. It is active like a float, so the step that made it is refused.
#ifndef KINASE_MLIR_DIFFERENTIATE_ACTIVITY_H
#define KINASE_MLIR_DIFFERENTIATE_ACTIVITY_H

#include "MLIR/Dialect/Dialect.h"

namespace mlir::kinase {

/// Whether the operation, or one that it holds or calls, may put a float's bits in an integer.
bool mayDisguise(Operation *Op);

inline constexpr StringLiteral BufferCure =
    "use the pipeline 'kinase-compile-buffers', which leaves the request to the LLVM plugin";

/// The graph, as the rules see it.
class Flow {
public:
  /// Says that `To` varies with `From`, unless that would take a float to an integer.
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
  void addEdge(Value From, Value To);
  void addRegions(Refusal &Of);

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

  /// Whether it leads to an operation that may ignore it, or a part of it, even if that is a NaN.
  bool mayBeDropped(Value V) const { return Droppable.contains(V); }

  bool hasObstacles() const { return !obstacles().empty(); }
  /// Reports each operation that needs a derivative and has none.
  LogicalResult reportObstacles() const;

private:
  SmallVector<const Flow::Refusal *> obstacles() const;

  Flow Graph;
  DenseSet<Value> Varied, Useful, Droppable;
};

} // namespace mlir::kinase

#endif
