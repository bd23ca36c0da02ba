// The kernels that the front end has declared for host requests: see Note [Host requests].
#ifndef KINASE_LIBRARY_CUDA_FAMILIES_H
#define KINASE_LIBRARY_CUDA_FAMILIES_H

#include "Library/Cuda/Interface.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Module.h"

#include <array>

namespace kinase::cuda {

/// Each member is annotated with this, the digit of its `KinaseKernel`, `Family::Pointees`, a colon
/// and its primal's symbol.
inline constexpr llvm::StringLiteral MemberAnnotation = "enzyme_kernel_member=";

/// On the host these are stubs. Members of a mode that no request has are null.
struct Family : std::array<llvm::Function *, KinaseKernelCount> {
  /// For each of the primal's parameters, the digit of the `KinaseElement` that it points to.
  llvm::StringRef Pointees;

  llvm::Type *pointeeOf(unsigned Parameter, llvm::LLVMContext &Context) const;
};

/// By primal. The kernel for sums is in each, and also in one for null.
llvm::MapVector<llvm::Function *, Family> findFamilies(llvm::Module &M);

/// A piece of a kernel's parameter. Together they cover its padding too.
struct Scalar {
  llvm::Type *Ty;
  unsigned Parameter;
  uint64_t Offset;
};
llvm::SmallVector<Scalar> scalarsOf(llvm::ArrayRef<llvm::Type *> Parameters,
                                    const llvm::DataLayout &DL);

/// Zero for any type but the four of `KinaseElement`.
int elementOf(const llvm::Type *Ty);
/// Null for any number but those four.
llvm::Type *typeOfElement(int Element, llvm::LLVMContext &Context);

/// What both sides know a variable by.
uint64_t hashOfName(const llvm::GlobalVariable &Variable);

} // namespace kinase::cuda

#endif
