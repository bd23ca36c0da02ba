// Conditions that depend on whether floats are equal.
//
// The *generic* value of a condition is the one that it has where no such floats are equal, which
// is almost everywhere. A shortcut is taken where the condition has the other value.
#ifndef KINASE_SHORTCUTS_CONDITIONS_H
#define KINASE_SHORTCUTS_CONDITIONS_H

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace kinase::shortcuts {

using ValueTest = llvm::function_ref<bool(const llvm::Value *)>;

struct Equality {
  /// A comparison, or a call whose result has a generic value.
  llvm::Instruction *Test;
  llvm::Constant *Generic;
  /// Null for a call. Only `Right` may be a constant.
  llvm::Value *Left = nullptr, *Right = nullptr;
  /// Whether it counts only if an outer request finds that its floats vary.
  bool IsForOuter = false;
  /// Whether it may compare a sum of no terms with a constant, which is no special point.
  bool MayBeEmpty = false;
};

/// Whether it is a call to `memcmp`, or the like.
bool comparesBytes(const llvm::Instruction &I);

/// Nothing unless it tests a float for which `Counts` holds, or compares bytes and `Counts` holds
/// for it.
std::optional<Equality> matchEquality(
    llvm::Instruction &I, ValueTest Counts = [](const llvm::Value *) { return true; },
    unsigned CallDepth = 0);

struct Condition {
  llvm::Value *Whole = nullptr;
  llvm::SmallVector<Equality, 1> Tests;
  /// The operations that lead from the tests to the whole.
  llvm::SmallSetVector<llvm::Instruction *, 4> Logic;
  /// The value at which the shortcut is taken.
  bool Special = true;
  /// Whether the generic value is sure to be the other one.
  bool IsNeverGeneric = false;

  /// Whether the value is one of the floats that are compared.
  bool compares(const llvm::Value *V) const {
    return llvm::any_of(Tests, [&](const Equality &E) { return V == E.Left || V == E.Right; });
  }
};

/// Nothing unless an equality of floats that may vary can decide the value.
std::optional<Condition> findCondition(llvm::Value &Whole, ValueTest Varies, ValueTest MayVary);

/// Whether the shortcut is taken only because floats are equal. `Map` leads to the copy of the
/// condition's function in which `B` stands.
llvm::Value *emitIsSpecial(llvm::IRBuilderBase &B, const Condition &C,
                           llvm::ValueToValueMapTy &Map);

} // namespace kinase::shortcuts

#endif
