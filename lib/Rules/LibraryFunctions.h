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
    /// Returns a new record of such a block. See Note [Counted blocks].
    AllocateCounted,
    /// Returns a new block that is released without a call that names it.
    AllocateScoped,
    /// The same, where the shadow can't be released either, so it has to be part of the block.
    AllocateThrown,
    /// Releases the block at argument `First`.
    Release,
    /// Counts or uncounts the owner at argument `First`, or destroys the record there.
    Retain,
    Drop,
    ReleaseCounted,
    /// Returns a bound on the size of the block at argument `First`.
    BlockSize,
    /// Tells an inner gradient's arena about the memory at argument `First`. An outer tangent tells
    /// it about the shadow too.
    Note,
    /// Passes on no derivative, and neither writes nor keeps what its arguments point to.
    Observe,
    /// Passes on no derivative, and writes no float: strings, streams, locks and the like.
    Inert,
    /// Like `Inert`, but may write floats.
    Input,
  };
  /// What is done with one argument. A number can travel these ways, but its derivative can't.
  enum Use : char {
    Nothing = '-',
    Length = 'n',       ///< is a factor of the number of bytes that are read or written
    Path = 'p',         ///< names a file
    Variable = 'v',     ///< names a variable of the environment, which is read
    ReadsText = 't',    ///< is a number that is formatted, or points to characters
    ReadsBytes = 'b',   ///< the same, where the characters may be any memory
    ReadsAll = 'd',     ///< the same, and pointers are followed
    EditsText = 'w',    ///< points to characters that are read and written
    KeepsText = 'k',    ///< the same, where later calls go on with them
    PointsToText = 'h', ///< points to a pointer to such characters
    Parses = 'r',       ///< points to a variable that gets a number from text
    WritesBytes = 'B',  ///< points to any memory, which gets bytes
    Out = 'o',          ///< is a stream that is written
    In = 'i',           ///< is a stream that is read
    InOut = 'x',
  };
  static constexpr int8_t None = -1;

  Kind K;
  int8_t First = None, Second = None;
  /// For an allocation, the argument that holds the alignment.
  int8_t Alignment = None;
  /// A `Use` for each argument; the last goes on. A result that is a pointer, a float or a
  /// character may hold what was read. Other integers count as constants, unless a `>` follows.
  llvm::StringRef Uses = "-";

  Use useOf(const llvm::CallBase &Call, unsigned Argument) const;
  /// How many bytes are used from where an argument points, if the call shows that.
  std::optional<uint64_t> bytesAt(const llvm::CallBase &Call, unsigned Argument) const;
  bool usesStreams() const { return Uses.find_first_of("oix") != llvm::StringRef::npos; }
  bool allocates() const { return K <= AllocateThrown; }
  bool isCounted() const {
    return K == AllocateCounted || K == Retain || K == Drop || K == ReleaseCounted;
  }
  bool isReleasedUnseen() const { return K == AllocateScoped || K == AllocateThrown; }
};

/// Makes a function of the program's an allocator with its size at this argument, if that can be
/// done, or one that releases the block at its first.
bool markAllocator(llvm::Function &F, uint64_t Size);
void markDeallocator(llvm::Function &F);

/// What is known of the function, or null. Where there is an answer its body does not matter.
const LibraryFunction *findLibraryFunction(const llvm::Function &F);
/// The same for what a call names. Null for any other value.
const LibraryFunction *findLibraryFunction(const llvm::Value &Call);

/// Whether the call is to an `operator delete` whose second argument is the block's size.
bool isSizedDelete(const llvm::CallBase &Call);

} // namespace kinase

#endif
