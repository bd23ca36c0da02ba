// The target for CPUs. Its run-time support is HostRuntime.c, which is linked into the module.
#include "Support/Bitcode.h"
#include "Support/Compat.h"
#include "Target/HostRuntime.h"
#include "Target/Target.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace kinase {

namespace bitcode {
StringRef hostRuntime();
} // namespace bitcode

namespace {
class Host final : public Target {
public:
  explicit Host(Module &M) : Target(M) {}

  void clearShadow(IRBuilderBase &B, GlobalVariable &Shadow) const override {
    Value *Address = &Shadow;
    if (Shadow.isThreadLocal())
      Address = B.CreateThreadLocalAddress(&Shadow);
    B.CreateMemSet(Address, B.getInt8(0), M.getDataLayout().getTypeAllocSize(Shadow.getValueType()),
                   Shadow.getAlign());
  }

  Value *refuses(IRBuilderBase &B, Value *Arena, Value *Bytes) const override {
    if (computeKnownBits(Bytes, M.getDataLayout()).getMaxValue().ult(KinaseSmallestRefused))
      return nullptr;
    return B.CreateIsNotNull(call(B, "kinase_arena_refuses", B.getInt32Ty(), {Arena, Bytes}));
  }

  void linkRuntime() const override {
    // The run time asks where these are defined, so their addresses must not be those of stubs.
    for (StringRef Name : {"realloc", "malloc_usable_size"})
      if (Function *F = M.getFunction(Name); F && F->isDeclaration() && F->hasDefaultVisibility())
        F->setDSOLocal(false);
    linkBitcode(M, bitcode::hostRuntime());
  }

private:
  uint64_t arenaBytes() const override { return sizeof(KinaseArena); }
};
} // namespace

std::unique_ptr<Target> Target::create(Module &M) {
  const DataLayout &DL = M.getDataLayout();
  if (kinase::isGpu(tripleOf(M)) || DL.getPointerSizeInBits() != 64 || DL.isBigEndian())
    return nullptr;
  return std::make_unique<Host>(M);
}

} // namespace kinase
