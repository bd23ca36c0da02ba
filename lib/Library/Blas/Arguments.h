// Puts the arguments of a call into a `BlasCall`, and runs the functions of Rules.c on that.
#ifndef KINASE_LIBRARY_BLAS_ARGUMENTS_H
#define KINASE_LIBRARY_BLAS_ARGUMENTS_H

#include "Core/CallRule.h"
#include "Library/Blas/Routines.h"

namespace kinase::blas {

class Decoder {
public:
  Decoder(llvm::IRBuilderBase &B, llvm::Function &Primal, const Routine &R, Convention C);

  /// See `CallRule::emitExtents`.
  llvm::SmallVector<CallRule::Extent> measure(llvm::ArrayRef<llvm::Value *> Arguments);

protected:
  llvm::Value *at(size_t Offset) { return B.CreatePtrAdd(Call, B.getInt64(Offset)); }
  void store(size_t Offset, llvm::Value *V) { B.CreateStore(V, at(Offset)); }
  llvm::Value *valueOf(llvm::Value *Argument, llvm::Type *InMemory);

  /// Stores the options, the dimensions and the addresses of the arrays.
  void describeShapes(llvm::ArrayRef<llvm::Value *> Arguments);
  /// Does nothing if there is no such rule.
  void run(const llvm::Twine &Rule, llvm::Value *First, llvm::Value *Second);

  llvm::IRBuilderBase &B;
  const Routine &R;
  Convention C;
  llvm::SmallVector<Parameter, 16> Parameters;
  llvm::Type *Real;
  /// The address of the `BlasCall`.
  llvm::Value *Call = nullptr;

private:
  llvm::Value *decodeOption(const Parameter &P, llvm::Value *Argument);
  CallRule::Extent extentOf(const Parameter &P, llvm::Value *Argument);

  llvm::Function &Primal;
};

} // namespace kinase::blas

#endif
