// Proves that a block of memory is written from end to end before any of it is read.
#ifndef KINASE_ANALYSIS_COVERAGE_H
#define KINASE_ANALYSIS_COVERAGE_H

#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Instruction.h"
#include "llvm/IR/PassManager.h"

namespace kinase {

/// The size of a static alloca, or of the block that a library call allocates.
const llvm::SCEV *bytesOf(llvm::Instruction &Allocation, llvm::ScalarEvolution &SE);

/// Whether one of `Writers` fills all that `Allocation` made, on every path to each of `Readers`.
/// `IsStart` says if a pointer is to the block's first byte. All are in the loop `Around`, and
/// this is about one of its iterations.
bool isFilledBeforeReads(llvm::Instruction &Allocation, const llvm::Loop &Around,
                         llvm::function_ref<bool(const llvm::Value *)> IsStart,
                         llvm::ArrayRef<llvm::Instruction *> Writers,
                         llvm::ArrayRef<llvm::Instruction *> Readers,
                         llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
