// Aggregates as flat lists of their scalar and vector members, the leaves.
//
// In the normal form an aggregate exists only to cross a call: `insertvalue`s build it from leaves,
// and `extractvalue`s take it apart at once. Analyses and emitters therefore see only leaves.
#ifndef KINASE_SUPPORT_LEAVES_H
#define KINASE_SUPPORT_LEAVES_H

#include "llvm/IR/IRBuilder.h"

namespace kinase {

struct Leaf {
  llvm::Type *Ty;
  llvm::SmallVector<unsigned, 2> Indices;
};

/// None for `void`, and the type itself for a scalar or vector.
llvm::SmallVector<Leaf, 2> leavesOf(llvm::Type *Ty);
uint64_t offsetOf(const Leaf &L, llvm::Type *Whole, const llvm::DataLayout &DL);

using Values = llvm::SmallVector<llvm::Value *, 4>;

/// The leaves that an operand in normal form was built from.
Values suppliedLeaves(llvm::Value *Operand);
Values suppliedLeaves(const llvm::CallBase &Call);

/// The leaves that a result or parameter in normal form is taken apart into; null where unused.
Values receivedLeaves(llvm::Value *V);
Values receivedLeaves(llvm::Function &F);

/// The leaves of what `F` returns, or none if it never does. `F` has at most one `ret`.
Values returnedLeaves(llvm::Function &F);

Values unpack(llvm::IRBuilderBase &B, llvm::Value *V);
llvm::Value *pack(llvm::IRBuilderBase &B, llvm::Type *Ty, llvm::ArrayRef<llvm::Value *> Leaves);

/// `void`, the only type, or a struct of them all.
llvm::Type *packedType(llvm::LLVMContext &Context, llvm::ArrayRef<llvm::Type *> Leaves);

/// Returns the leaves as the function's result type.
llvm::ReturnInst *createReturn(llvm::IRBuilderBase &B, llvm::ArrayRef<llvm::Value *> Leaves);

} // namespace kinase

#endif
