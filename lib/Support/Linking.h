// What errors need to know about link-time optimisation. Driver/WholeProgram.cpp explains it.
#ifndef KINASE_SUPPORT_LINKING_H
#define KINASE_SUPPORT_LINKING_H

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace kinase {

/// Whether the module is compiled with -flto=full, or is the linker's merger of such modules.
inline bool isForFullLTO(const llvm::Module &M) {
  const auto *Thin = llvm::mdconst::extract_or_null<llvm::ConstantInt>(M.getModuleFlag("ThinLTO"));
  return Thin && Thin->isZero();
}

/// Whether the linker has yet to see the module, and so may differentiate any of its code.
inline bool awaitsLinker(const llvm::Module &M) {
  return isForFullLTO(M) && !M.getModuleFlag("kinase-linked");
}
inline void markAsLinked(llvm::Module &M) {
  M.addModuleFlag(llvm::Module::Max, "kinase-linked", 1);
}

/// Whether a sanitizer will instrument the module before it is linked, which hides what it does.
inline bool isSanitized(const llvm::Module &M) {
  using llvm::Attribute;
  return llvm::any_of(M, [](const llvm::Function &F) {
    return F.hasFnAttribute(Attribute::SanitizeAddress) ||
           F.hasFnAttribute(Attribute::SanitizeHWAddress) ||
           F.hasFnAttribute(Attribute::SanitizeMemory) ||
           F.hasFnAttribute(Attribute::SanitizeThread);
  });
}

/// The end of a cure for a function whose body is missing, if another file may be why.
llvm::StringRef adviceOnOtherFiles(const llvm::Function &F);

} // namespace kinase

#endif
