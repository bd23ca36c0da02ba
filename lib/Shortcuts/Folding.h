// What algebra tells of the two sides of a shortcut, given that the tested floats are equal.
#ifndef KINASE_SHORTCUTS_FOLDING_H
#define KINASE_SHORTCUTS_FOLDING_H

#include "Shortcuts/Conditions.h"

namespace kinase::shortcuts {

class Folder {
public:
  /// The equality must be a comparison.
  explicit Folder(const Equality &E) : Folder(*E.Left, *E.Right) {}
  Folder(llvm::Value &V, llvm::Value &EqualTo) { Folded[&V] = &EqualTo; }

  /// Whether the value is computed from a quotient by zero, from its logarithm, or from a defence
  /// against those: a tiny offset or bound, or a jump at a tiny distance.
  bool isSingular(llvm::Value &V);

  /// Whether the two are equal if they are finite, and whether they are sure to be far apart.
  bool areEqual(llvm::Value &A, llvm::Value &B);
  bool areApart(llvm::Value &A, llvm::Value &B, unsigned Depth = 0);
  /// Whether they are equal, or both tiny.
  bool areNear(llvm::Value &A, llvm::Value &B);

  /// Null unless the value is known.
  llvm::Constant *numberOf(llvm::Value &V) {
    return llvm::dyn_cast_or_null<llvm::ConstantFP>(fold(V));
  }

private:
  /// A value of the program's that is equal, poison for a singular one, or null.
  llvm::Value *fold(llvm::Value &V, unsigned Depth = 0);

  bool jumpsNearby(llvm::SelectInst &Choice, unsigned Depth);
  bool isTestedZero(llvm::Value &V, unsigned Depth);

  llvm::SmallDenseMap<llvm::Value *, llvm::Value *> Folded;
};

} // namespace kinase::shortcuts

#endif
