// Finds the C code of Eigen's models and rules for one floating type and one type of indices.
#ifndef KINASE_LOWERING_EIGEN_VARIANTS_H
#define KINASE_LOWERING_EIGEN_VARIANTS_H

#include "llvm/IR/Module.h"

namespace kinase::eigen {

inline constexpr llvm::StringLiteral SymbolPrefix = "kinase_eigen_";

/// A call of this function with active data is an error. The call's marks say why.
inline constexpr llvm::StringLiteral RefusedSymbol = "kinase_eigen_refused";

/// See Primitives.h.
struct Variant {
  char Real, Index = 'i';

  std::string symbol(const llvm::Twine &Name) const;
  llvm::Type *realType(const llvm::Module &M) const;
  llvm::IntegerType *indexType(const llvm::Module &M) const;

  /// The function of this variant of the bitcode, which is linked in at the first call. Those whose
  /// names start with `plain_` are inactive.
  llvm::Function &link(llvm::Module &M, llvm::StringRef Bitcode, const llvm::Twine &Name,
                       llvm::FunctionType *Ty) const;
};

} // namespace kinase::eigen

#endif
