// What the functions of the C and C++ libraries do, as far as derivatives care.
#ifndef KINASE_RULES_LIBRARYFUNCTIONS_H
#define KINASE_RULES_LIBRARYFUNCTIONS_H

#include "llvm/IR/InstrTypes.h"

namespace kinase {

struct LibraryFunction {
  enum Kind : uint8_t {
    /// Returns a new block, of as many bytes as the product of the arguments `First` and `Second`.
    Allocate,
    /// The same, from an allocator that nothing may stand in for, such as a registered one.
    AllocateOwn,
    /// The same, for a block that is released without a call that names it.
    AllocateScoped,
    /// The same, where the shadow can't be released either, so it has to be part of the block.
    AllocateThrown,
    /// Releases the block at argument `First`.
    Release,
    /// Returns a bound on the size of the block at argument `First`.
    BlockSize,
    /// Passes on no derivative, and neither writes nor keeps what its arguments point to.
    Observe,
    /// Passes on no derivative, and writes no float: strings, streams, locks and the like.
    Inert,
    /// Like `Inert`, but may write constants to floats, through arguments from `First` on.
    Input,
  };
  static constexpr int8_t None = -1;

  Kind K;
  int8_t First = None, Second = None;
  /// For an allocation, the argument that holds the alignment.
  int8_t Alignment = None;

  bool allocates() const { return K <= AllocateThrown; }
  bool isReleasedUnseen() const { return K == AllocateScoped || K == AllocateThrown; }
};

/// Makes a function of the program's an allocator with its size at this argument, if that can be
/// done, or one that releases the block at its first.
bool markAllocator(llvm::Function &F, uint64_t Size);
void markDeallocator(llvm::Function &F);

/// What is known of the function, or null. Where there is an answer its body does not matter.
const LibraryFunction *findLibraryFunction(const llvm::Function &F);
const LibraryFunction *findLibraryFunction(const llvm::CallBase &Call);

/// Whether the call is to an `operator delete` whose second argument is the block's size.
bool isSizedDelete(const llvm::CallBase &Call);

} // namespace kinase

#endif
