// Loop nests as functions of their own, one for all that are alike.
//
// A circuit applies a few kinds of gate hundreds of times. With all of them in one function, LLVM
// would optimise each again, and in time that grows faster than their number.
#ifndef KINASE_MLIR_LOWER_KERNELS_H
#define KINASE_MLIR_LOWER_KERNELS_H

#include "MLIR/Support/Values.h"

namespace mlir::kinase {

class Kernels {
public:
  /// Emits a call that does what `Body` emits. The body may use any value that is in scope.
  void emitCall(Emitter &B, function_ref<void()> Body);

private:
  /// By their symbol table and the number of their operations.
  DenseMap<std::pair<Operation *, size_t>, SmallVector<func::FuncOp>> Known;
  SymbolTableCollection Symbols;
};

} // namespace mlir::kinase

#endif
