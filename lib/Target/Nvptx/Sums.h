// The steps by which the atomic sums of a derivative become cheaper.
#ifndef KINASE_TARGET_NVPTX_SUMS_H
#define KINASE_TARGET_NVPTX_SUMS_H

#include "Target/Nvptx/Launch.h"

#include "llvm/IR/PassManager.h"

namespace kinase::nvptx {

llvm::SmallVector<llvm::AtomicRMWInst *> pendingSumsIn(llvm::Function &F);

/// Collects in a register what one thread adds to one address, and adds it once. Returns the sums
/// that it has put on paths which are hardly ever taken.
llvm::SmallPtrSet<llvm::AtomicRMWInst *, 4>
keepSumsInRegisters(llvm::Function &F, Launch &Start, llvm::FunctionAnalysisManager &Analyses);

/// For a sum in a kernel, a condition on the launch under which no other thread adds to its
/// address.
using Owners = llvm::DenseMap<const llvm::AtomicRMWInst *, llvm::Value *>;
Owners findOwners(llvm::Function &Kernel, Launch &Start, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase::nvptx

#endif
