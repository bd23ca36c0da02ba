// Kinase's passes, and their places in LLVM's pipelines.
#ifndef KINASE_DRIVER_PASSES_H
#define KINASE_DRIVER_PASSES_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace kinase {

void registerPasses(llvm::PassBuilder &Builder);

} // namespace kinase

#endif
