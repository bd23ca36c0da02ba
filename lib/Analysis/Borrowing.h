// Decides which memory borrows its shadow from the request's table, and which accesses that takes.
//
// Being borrowed is a property of a node of the memory graph. A node is borrowed if active floats
// may pass through it by a pointer that has no shadow, and if every write to it can be given a
// twin. A read that can't is left as it is, so the next analysis refuses it if it matters.
//
// In most such nodes all floats have twins, and no shadow is used. But a node that also stands for
// the caller's active memory is *mixed*: there twins serve only the pointers that have no shadow.
#ifndef KINASE_ANALYSIS_BORROWING_H
#define KINASE_ANALYSIS_BORROWING_H

#include "Analysis/Activity.h"

namespace kinase {

/// Floats of one type in the bytes of an access: one at `Offset`, and again every `Stride` bytes
/// unless that is zero. Both are multiples of their size.
struct FloatPlace {
  llvm::Type *Ty;
  uint64_t Offset = 0, Stride = 0;
};

/// A load, a store, a copy, a fill, a `calloc` or a call to BLAS that needs twins.
struct BorrowedAccess {
  llvm::Instruction *I;
  /// Which of its ends are borrowed.
  bool Reads = false, Writes = false;
  /// Whether it reads from a mixed node, through a pointer that may have a shadow.
  bool IsMixed = false;
  /// A load or a store has one place, and holds nothing but such floats.
  llvm::SmallVector<FloatPlace, 1> Places = {};
  /// For a call with a rule: the rule, and the argument that each of the places is.
  const CallRule *Rule = nullptr;
  llvm::SmallVector<unsigned, 1> Arguments = {};
};

/// By the number of the instance, in the order of its instructions.
using BorrowingPlan = std::map<unsigned, llvm::SmallVector<BorrowedAccess, 0>>;

/// Empty if no derivative can be lost.
BorrowingPlan planBorrowing(const ActivityAnalysis &Activity);

} // namespace kinase

#endif
