// Finds the pointer by which a function knows an array of a plan.
//
// A plan has only addresses, which say nothing of shadows. But a function that executes it also
// fills its input and reads its output. So the arrays of floats that the function and its callees
// use are listed, and the program compares the address with each. The pointer that it finds has the
// activity that the caller gave it, as if it had been passed along with the plan.
#ifndef KINASE_LIBRARY_FFTW_ARRAYS_H
#define KINASE_LIBRARY_FFTW_ARRAYS_H

#include "llvm/IR/IRBuilder.h"

namespace kinase::fftw {

class ArraysInReach {
public:
  /// `B` stands before the call, whose argument is the plan.
  ArraysInReach(llvm::IRBuilderBase &B, llvm::CallBase &Execution, llvm::Type *Real);

  /// Arrays that are reached from one argument or variable share a pointer. Others are kept apart,
  /// as the analyses would give them all one activity.
  struct Choice {
    llvm::SmallVector<llvm::Value *> Pointers;
    /// The position of the pointer that equals the address, or their number if none does.
    llvm::Value *Index;
  };
  Choice find(llvm::Value *Address);

private:
  struct Array {
    llvm::Value *Root, *Start;
    /// An offset in bytes that is known to lie in it.
    uint64_t Reach;
  };

  llvm::IRBuilderBase &B;
  llvm::Type *Real;
  /// Of two with one address the later counts, as the other may have been freed.
  llvm::SmallVector<Array> Arrays;
};

} // namespace kinase::fftw

#endif
