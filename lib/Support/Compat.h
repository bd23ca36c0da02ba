// The differences between LLVM 22, for which Kinase is written, and LLVM 19.
//
// What can be given to LLVM 19 under its newer name is, and the build includes this header in every
// file there. The rest has a name of Kinase's own, whose users include it themselves.
#ifndef KINASE_SUPPORT_COMPAT_H
#define KINASE_SUPPORT_COMPAT_H

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopAnalysisManager.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"

namespace kinase {
/// `Set.insert_range(All)`.
template <class SetType, class Range> void insertAll(SetType &Set, Range &&All) {
  Set.insert(llvm::adl_begin(All), llvm::adl_end(All));
}
} // namespace kinase

#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"

namespace kinase {
/// What `collectOffset` fills.
using OffsetTerms = llvm::SmallMapVector<llvm::Value *, llvm::APInt, 4>;

inline const llvm::Triple &tripleOf(const llvm::Module &M) { return M.getTargetTriple(); }
inline void setTriple(llvm::Module &M, const llvm::Triple &T) { M.setTargetTriple(T); }
inline bool isGpu(const llvm::Triple &T) { return T.isGPU(); }

inline llvm::Attribute noCapture(llvm::LLVMContext &Context) {
  return llvm::Attribute::getWithCaptureInfo(Context, llvm::CaptureInfo::none());
}

/// From the analyses up to `TTI`, without the optional ones.
template <class... Analyses> llvm::LoopStandardAnalysisResults loopAnalyses(Analyses &...Required) {
  return {Required..., /*MSSA=*/nullptr};
}
} // namespace kinase

#else
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/Passes/PassPlugin.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace kinase {
using OffsetTerms = llvm::MapVector<llvm::Value *, llvm::APInt>;

inline llvm::Triple tripleOf(const llvm::Module &M) { return llvm::Triple(M.getTargetTriple()); }
inline void setTriple(llvm::Module &M, const llvm::Triple &T) { M.setTargetTriple(T.str()); }
inline bool isGpu(const llvm::Triple &T) { return T.isNVPTX() || T.isAMDGPU() || T.isSPIRV(); }

inline llvm::Attribute noCapture(llvm::LLVMContext &Context) {
  return llvm::Attribute::get(Context, llvm::Attribute::NoCapture);
}

template <class... Analyses> llvm::LoopStandardAnalysisResults loopAnalyses(Analyses &...Required) {
  return {Required..., /*BFI=*/nullptr, /*BPI=*/nullptr, /*MSSA=*/nullptr};
}

struct SCEVExpander : llvm::SCEVExpander {
  SCEVExpander(llvm::ScalarEvolution &SE, const char *Name, bool PreserveLCSSA = true)
      : llvm::SCEVExpander(SE, SE.getDataLayout(), Name, PreserveLCSSA) {}
};
} // namespace kinase

namespace llvm {
using CmpPredicate = CmpInst::Predicate;
using DISourceLanguageName = unsigned;

inline Type *getLoadStoreType(const Value *Access) {
  return getLoadStoreType(const_cast<Value *>(Access));
}
inline Align getLoadStoreAlignment(const Value *Access) {
  return getLoadStoreAlignment(const_cast<Value *>(Access));
}

inline auto SplitBlockAndInsertSimpleForLoop(Value *End, BasicBlock::iterator Before) {
  return SplitBlockAndInsertSimpleForLoop(End, &*Before);
}

template <class Range, class T> void fill(Range &&All, const T &Value) {
  std::fill(adl_begin(All), adl_end(All), Value);
}

namespace Intrinsic {
inline Function *getOrInsertDeclaration(Module *M, ID Which, ArrayRef<Type *> Types = {}) {
  return getDeclaration(M, Which, Types);
}

inline ID lookupIntrinsicID(StringRef Name) { return Function::lookupIntrinsicID(Name); }

/// Newer intrinsics get numbers that no call has.
enum : ID { fake_use = num_intrinsics, modf, sincos, sincospi };
} // namespace Intrinsic
} // namespace llvm
#endif

#endif
