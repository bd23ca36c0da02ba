// The signatures of the routines of BLAS and LAPACK that have rules.
#ifndef KINASE_LIBRARY_BLAS_ROUTINES_H
#define KINASE_LIBRARY_BLAS_ROUTINES_H

#include "llvm/IR/DerivedTypes.h"

namespace kinase::blas {

struct Parameter {
  enum Kind : uint8_t { Option, Integer, Info, Scalar, Array, Pivots };

  llvm::StringLiteral Name;
  Kind K;
  /// Of its place in a `BlasCall`.
  size_t Offset;
  /// For an option: how Fortran and CBLAS spell 0 and 1. One that has neither stays a letter.
  std::array<char, 2> Letters = {};
  std::array<unsigned, 2> Codes = {};
  bool Reads = true, Writes = false;

  bool isLetter() const { return K == Option && !Codes[0]; }
};

struct Routine {
  llvm::StringLiteral Name;
  llvm::StringLiteral Signature;
  bool HasResult = false;

  bool hasWorkspace() const { return Signature.contains("work"); }
};

llvm::ArrayRef<Routine> routines();

/// One of the ways in which a library offers its routines.
struct Convention {
  bool IsFortran;
  bool IsSingle;

  std::string symbolOf(const Routine &R) const;
  /// Without the hidden lengths of Fortran's strings.
  llvm::SmallVector<Parameter, 16> parametersOf(const Routine &R) const;
  llvm::Type *realType(llvm::LLVMContext &Context) const;
  bool isByValue(const Parameter &P) const { return !IsFortran && P.K < Parameter::Array; }
  /// Whether a function of this type can be the routine.
  bool fits(const Routine &R, const llvm::FunctionType &Ty) const;
};

} // namespace kinase::blas

#endif
