// The target for CPUs. Its run-time support is HostRuntime.c, which is linked into the module.
#include "Support/Bitcode.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Marks.h"
#include "Target/HostRuntime.h"
#include "Target/Target.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace kinase {

namespace {
class Host final : public Target {
public:
  explicit Host(Module &M) : Target(M) {}

  void clearShadow(IRBuilderBase &B, GlobalVariable &Shadow) const override {
    Value *Address = &Shadow;
    if (Shadow.isThreadLocal())
      Address = B.CreateThreadLocalAddress(&Shadow);
    uint64_t Bytes = M.getDataLayout().getTypeAllocSize(Shadow.getValueType());
    CallInst *Fill = B.CreateMemSet(Address, B.getInt8(0), Bytes, Shadow.getAlign());
    if (Bytes >= SmallestSparse && !Shadow.isThreadLocal()) {
      marks::SparseFill.set(*Fill);
      HasSparseFills = true;
    }
  }

  Value *refuses(IRBuilderBase &B, Value *Arena, Value *Bytes) const override {
    if (computeKnownBits(Bytes, M.getDataLayout()).getMaxValue().ult(KinaseSmallestRefused))
      return nullptr;
    return B.CreateIsNotNull(
        callRoutine(B, "kinase_arena_refuses", B.getInt32Ty(), {Arena, Bytes}));
  }

  void linkRuntime() const override {
    if (HasSparseFills)
      lowerSparseFills();
    // The run time asks where these are defined, so their addresses must not be those of stubs.
    for (StringRef Name : {"realloc", "malloc_usable_size"})
      if (Function *F = M.getFunction(Name); F && F->isDeclaration() && F->hasDefaultVisibility())
        F->setDSOLocal(false);
    linkBitcode(M, "hostRuntime");
  }

private:
  /// A large shadow is cleared only where it is in use. Until the end that is a fill, for the sake
  /// of outer derivatives.
  static constexpr uint64_t SmallestSparse = 1 << 20;
  mutable bool HasSparseFills = false;

  void lowerSparseFills() const {
    for (Function &F : M)
      for (Instruction &I : make_early_inc_range(instructions(F)))
        if (auto *Fill = dyn_cast<MemSetInst>(&I); Fill && marks::SparseFill.isOn(*Fill)) {
          IRBuilder<> B(Fill);
          callRoutine(B, "kinase_clear_sparse", B.getVoidTy(),
                      {Fill->getRawDest(), Fill->getLength()});
          Fill->eraseFromParent();
        }
  }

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
