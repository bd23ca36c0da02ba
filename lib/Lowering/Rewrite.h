// The steps that all rewrites of a call share.
#ifndef KINASE_LOWERING_REWRITE_H
#define KINASE_LOWERING_REWRITE_H

#include "llvm/IR/IRBuilder.h"

namespace kinase::lowering {

/// The rewrite of one call that cannot throw. New code goes after the call and has its location.
class Rewrite {
public:
  /// Turns an `invoke` into a call, after which `Original` is gone.
  explicit Rewrite(llvm::CallBase &Original);

  llvm::Value *operand(unsigned Index) const { return Call.getArgOperand(Index); }

  /// Emits the operation of the scalar rule with this name.
  llvm::Value *operation(llvm::StringRef Name, llvm::ArrayRef<llvm::Value *> Operands);

  /// A struct or a vector of the call's type with these elements, or else the only one.
  llvm::Value *assemble(llvm::ArrayRef<llvm::Value *> Elements);

  /// Erases the call. `Result` is null if it returns nothing.
  void replaceWith(llvm::Value *Result);

  /// Keeps the call, as an inactive one that `Result` may use, and gives `Result` its former uses.
  void wrapIn(llvm::Value *Result);

  /// Keeps the call's value, with the derivative of `Model`.
  void graft(llvm::Value *Model);

  llvm::CallInst &Call;
  llvm::IRBuilder<> B;

private:
  llvm::SmallVector<llvm::Use *, 4> FormerUses;
};

} // namespace kinase::lowering

#endif
