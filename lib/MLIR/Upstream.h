// The parts of MLIR that the plugin uses. They are slow to parse, so this header is precompiled.
#ifndef KINASE_MLIR_UPSTREAM_H
#define KINASE_MLIR_UPSTREAM_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::kinase {

using llvm::all_of, llvm::any_of, llvm::none_of, llvm::find_if, llvm::count_if, llvm::is_contained;
using llvm::append_range, llvm::erase_if, llvm::for_each;
using llvm::drop_begin, llvm::make_early_inc_range, llvm::zip, llvm::zip_equal;
using llvm::filter_to_vector, llvm::map_to_vector;

} // namespace mlir::kinase

#endif
