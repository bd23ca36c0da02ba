// The functions that compute derivatives, each made once.
#ifndef KINASE_MLIR_DIFFERENTIATE_DERIVATIVES_H
#define KINASE_MLIR_DIFFERENTIATE_DERIVATIVES_H

#include "MLIR/Dialect/Dialect.h"

#include <map>

namespace mlir::kinase {

class Derivatives {
public:
  /// The derivative of a function that has a body, with the type of the request for it. It is
  /// declared at once, and defined by `definePending`, so derivatives can be recursive.
  func::FuncOp get(func::FuncOp Primal, Mode Direction, ArrayRef<int64_t> Wrt);

  /// Defines all that were asked for. Their primals must hold no requests, nor call any that do.
  LogicalResult definePending();

private:
  struct Job {
    func::FuncOp Primal, Derivative;
    Mode Direction;
    SmallVector<int64_t> Wrt;
  };

  LogicalResult define(Job Work);

  std::map<std::tuple<Operation *, Mode, SmallVector<int64_t>>, func::FuncOp> Known;
  SmallVector<Job> Pending;
  SymbolTableCollection Symbols;
};

} // namespace mlir::kinase

#endif
