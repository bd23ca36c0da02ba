// Adds derivatives that are held in values of any type, float by float.
#ifndef KINASE_SHADOW_SUMS_H
#define KINASE_SHADOW_SUMS_H

#include "Target/Target.h"

namespace kinase {

class Summer {
public:
  /// `Source` is the primal instruction that errors at run time name.
  Summer(llvm::IRBuilderBase &B, const Target &Machine, const llvm::Instruction &Source)
      : B(B), Machine(Machine), Source(Source) {}

  /// `FloatTy` is as in `Carrier`. Floats of unknown width can be added only to zero, which a move
  /// mostly comes down to; the program stops otherwise.
  llvm::Value *add(llvm::Value *Left, llvm::Value *Right, llvm::Type *FloatTy) const;

  /// The same, but lanes to which zero is added keep their bits, as they may not be floats at all.
  llvm::Value *addWhereNonZero(llvm::Value *Old, llvm::Value *Change, llvm::Type *FloatTy) const;

  /// Adds to a shadow that other threads may be adding to.
  void addAtomically(llvm::Value *Shadow, llvm::Value *Change, llvm::Type *FloatTy,
                     const llvm::AAMDNodes &Scopes = llvm::AAMDNodes()) const;

  /// Stops the program if a float has been put together from nothing but low pieces.
  void expectWhole(llvm::Value *Adjoint, llvm::Type *FloatTy) const;

private:
  llvm::IRBuilderBase &B;
  const Target &Machine;
  const llvm::Instruction &Source;
};

} // namespace kinase

#endif
