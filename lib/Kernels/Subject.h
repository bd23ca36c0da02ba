// A kernel as a device function whose parameters are all that it can reach: its scalars, the
// variables that it names, and the pointers that it finds at fixed places behind either.
#ifndef KINASE_KERNELS_SUBJECT_H
#define KINASE_KERNELS_SUBJECT_H

#include "Differentiate/Context.h"
#include "Library/Cuda/Families.h"

namespace kinase::cuda {

/// What is known of a `KinaseOperand` before the launch.
struct Operand {
  struct Access {
    llvm::Instruction *At;
    /// Null if it may be anywhere in the operand. `Length` is null then too.
    llvm::Value *Address, *Length;
    bool Writes;
  };

  llvm::Argument *Parameter;
  int Parent = -1;
  int64_t Offset = 0;
  llvm::GlobalVariable *Variable = nullptr;
  /// What the kernel's signature says that it points to, or null.
  llvm::Type *Declared = nullptr;
  int Uses = 0, Elements = 0;
  llvm::SmallVector<Access, 2> Accesses = {};

  bool isActive() const {
    return (Uses & (KinaseReads | KinaseWrites)) && !(Uses & KinaseOnlyIntegers);
  }
};

struct Subject {
  llvm::Function *F;
  /// How many of its first parameters are the kernel's scalars.
  unsigned Scalars;
  llvm::SmallVector<Operand> Operands = {};
};

llvm::Expected<Subject> createSubject(llvm::Function &Kernel, const Family &Members,
                                      ModuleContext &Context);

/// Each operand that may hold floats is active.
Config configFor(const Subject &S, ModuleContext &Context, Mode M);

} // namespace kinase::cuda

#endif
