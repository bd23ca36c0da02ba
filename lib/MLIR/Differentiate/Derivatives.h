// The functions that compute derivatives, each made once.
#ifndef KINASE_MLIR_DIFFERENTIATE_DERIVATIVES_H
#define KINASE_MLIR_DIFFERENTIATE_DERIVATIVES_H

#include "MLIR/Dialect/Dialect.h"

#include <map>

namespace mlir::kinase {

class Activity;

/// Whether a function that the rules can't differentiate is refused, or goes to the LLVM plugin.
enum class Engines { Tensors, TensorsAndLLVM };

class Derivatives {
public:
  explicit Derivatives(Engines Allowed) : Allowed(Allowed) {}

  /// The derivative of a function, with the type of the request for it. It is
  /// declared at once, and defined by `definePending`, so derivatives can be recursive.
  func::FuncOp get(func::FuncOp Primal, const Request &Wanted);

  /// Defines all that were asked for. Their primals must hold no requests, nor call any that do.
  LogicalResult definePending();

  ArrayRef<func::FuncOp> handedOver() const { return HandedOver; }

private:
  struct Job {
    func::FuncOp Primal, Derivative;
    Request Wanted;
  };

  LogicalResult define(Job Work);
  void emitBody(const Job &Work, func::FuncOp Normal, const Activity &Active);

  Engines Allowed;
  std::map<std::pair<Operation *, Request>, func::FuncOp> Known;
  SmallVector<func::FuncOp> HandedOver;
  SmallVector<Job> Pending;
};

} // namespace mlir::kinase

#endif
