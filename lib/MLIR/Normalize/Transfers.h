// Transfers between vectors and tensors, as operations on tensors alone.
//
// The vectors and the mask, which may be null, are given as tensors. The result is null where the
// operation works on a buffer.
#ifndef KINASE_MLIR_NORMALIZE_TRANSFERS_H
#define KINASE_MLIR_NORMALIZE_TRANSFERS_H

#include "MLIR/Support/Values.h"

namespace mlir::kinase {

Value lowerRead(Emitter &B, vector::TransferReadOp Op, Value Empty, Value Mask);
Value lowerWrite(Emitter &B, vector::TransferWriteOp Op, Value Vector, Value Mask);
Value lowerGather(Emitter &B, vector::GatherOp Op, Value Indices, Value Otherwise, Value Mask);
Value lowerScatter(Emitter &B, vector::ScatterOp Op, Value Indices, Value Vector, Value Mask);

} // namespace mlir::kinase

#endif
