#include "Driver/Passes.h"

#include "Support/Compat.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>

extern "C" LLVM_ATTRIBUTE_WEAK llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Kinase", KINASE_VERSION, kinase::registerPasses};
}

/// Clang 22 loads a pass plugin before it parses, which is in time for Clang/Kernels.cpp. In any
/// other program that library lacks its symbols, and is not loaded.
[[gnu::constructor]] static void loadFrontEndForCuda() {
  Dl_info Self;
  llvm::SmallString<128> Path;
  if (!dladdr(reinterpret_cast<void *>(&loadFrontEndForCuda), &Self) ||
      llvm::sys::fs::real_path(Self.dli_fname, Path))
    return;
  llvm::sys::path::remove_filename(Path);
  llvm::sys::path::append(Path, "KinaseCuda.so");
  dlopen(Path.c_str(), RTLD_NOW);
}
