// The target for NVIDIA's GPUs.
//
// The emitters make the same derivative as for threads on a CPU: an atomic sum for each adjoint in
// memory that threads may share, and an arena for the tape. What these really need shows only in
// the kernel, where addresses can be traced to launch indices and loops to their bounds. So they
// stay abstract until the optimiser has inlined the derivative there, and `FinishKernelsPass`
// chooses.
#ifndef KINASE_TARGET_NVPTX_NVPTX_H
#define KINASE_TARGET_NVPTX_NVPTX_H

#include "Target/Target.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

std::unique_ptr<Target> createNvptxTarget(llvm::Module &M);

/// Must run at some time after the requests have been replaced.
struct FinishKernelsPass : llvm::PassInfoMixin<FinishKernelsPass> {
  static bool isRequired() { return true; }
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &Analyses);
};

} // namespace kinase

#endif
