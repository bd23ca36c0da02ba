#include "Driver/Passes.h"

#include "Support/Compat.h"

extern "C" LLVM_ATTRIBUTE_WEAK llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Kinase", KINASE_VERSION, kinase::registerPasses};
}
