// The operands of a request, as a queue that undoes what the calling convention did to structs.
#ifndef KINASE_DRIVER_REQUESTOPERANDS_H
#define KINASE_DRIVER_REQUESTOPERANDS_H

#include "Driver/Interface.h"

#include <deque>

namespace kinase {

struct Operand {
  llvm::Value *V;
  /// The struct that is passed, if that is done in memory.
  llvm::Type *InMemory = nullptr;
  /// Whether it is the rest of a struct that is passed in two registers.
  bool IsSecondHalf = false;
};

using Operands = std::deque<Operand>;

/// Those after the function.
Operands operandsOf(const llvm::CallBase &Request);

/// Whether there is an operand, and it is no marker.
bool startsWithValue(const Operands &Queue);

/// Whether the parameter may be the first register of a struct.
bool mayStartStruct(const llvm::Argument &A);

/// Whether the type has a float in it, or a union.
bool mayHoldFloats(const llvm::Type &Ty);

/// Takes one argument of the source: one operand, or the two halves of a struct.
///
/// Markers and shadows may use up the registers, so that the request passes a struct in memory
/// which the function takes in pieces from `First` on. Those pieces are then loaded with `B`.
llvm::SmallVector<Operand, 2> takeArgument(Operands &Queue, const llvm::Argument &First,
                                           llvm::IRBuilderBase &B);

/// Whether C would convert the one to the other, or has promoted the other to the one.
bool converts(llvm::Type *Given, llvm::Type *Wanted);
llvm::Value *convert(llvm::IRBuilderBase &B, llvm::Value *V, llvm::Type *Ty);

} // namespace kinase

#endif
