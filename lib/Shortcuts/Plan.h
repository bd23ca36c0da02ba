// Finds the shortcuts whose general side is worth a trial, and decides what each trial is to do.
#ifndef KINASE_SHORTCUTS_PLAN_H
#define KINASE_SHORTCUTS_PLAN_H

#include "Analysis/Activity.h"
#include "Shortcuts/Conditions.h"
#include "Shortcuts/Copies.h"
#include "Shortcuts/Sides.h"

#include "llvm/ADT/MapVector.h"

namespace kinase::shortcuts {

/// Which values may have a derivative, in any instance of their function.
class Dependence {
public:
  /// With `IsNested`, any other may vary for an outer request.
  Dependence(const ActivityAnalysis &Activity, bool IsNested);

  bool varies(const llvm::Value *V) const { return Varied.contains(V); }
  bool mayVary(const llvm::Value *V) const {
    return IsNested ? !llvm::isa<llvm::Constant>(V) : varies(V);
  }
  bool mayMatter(const llvm::Value *V) const { return IsNested || Active.contains(V); }

private:
  bool IsNested;
  llvm::DenseSet<const llvm::Value *> Varied, Active;
};

/// A value that depends on which side has run.
struct Outcome {
  enum Kind : uint8_t {
    Close, ///< a float: the sides must agree to rounding, and it gets the value of the shortcut
    Equal, ///< the sides must give the same
    Free,  ///< a counter or a flag, which gets the value of the shortcut whatever the other is
  };
  /// A phi of the join, or the select.
  llvm::Instruction *Result;
  Kind K;
  /// The sum that the shortcut passes on, and to which the general side has to add exactly zero.
  /// The trial takes it to be zero, and so leaves it a sum whose terms can be reversed apart.
  llvm::Value *Sum = nullptr;
};

struct Side {
  /// Where the branch leads, which may be the join. Null for a select.
  llvm::BasicBlock *Entry = nullptr;
  Region Blocks;
};

struct Shortcut {
  /// A branch or a select.
  llvm::Instruction *Choice;
  Condition When;
  Side Short = {}, General = {};
  llvm::BasicBlock *Join = nullptr;
  llvm::SmallVector<Outcome, 2> Outcomes = {};
  /// For a select: whether the sides agree if the general one is finite, which saves the trial.
  bool IsProven = false;
  /// The start of the short side, up to the last of its output. The trial leaves it out.
  llvm::SmallVector<llvm::Instruction *, 0> Output = {};
  /// The arithmetic before the choice that the sides use, in order. The trial repeats it.
  llvm::SmallVector<llvm::Instruction *, 0> Prelude = {};
  /// The part of that which the short side uses.
  llvm::SmallPtrSet<const llvm::Value *, 4> Shared = {};
  /// All other values that they use.
  llvm::SmallSetVector<llvm::Value *, 8> Inputs = {};
  /// The locals that only the sides use, which may end up different.
  llvm::SmallSetVector<llvm::AllocaInst *, 2> Scratch = {};
  /// The inputs and the loads in the sides that the agreement must not depend on, and the
  /// stores that update in place what such a load has read.
  llvm::SmallPtrSet<const llvm::Value *, 4> Nudged = {};

  /// The instructions of both sides that a trial runs.
  std::vector<llvm::Instruction *> instructions() const;
  /// What the side may give for an outcome.
  Values valuesOf(const Outcome &O, const Side &S) const;
};

struct FunctionPlan {
  /// In the order of their choices.
  std::vector<Shortcut> Shortcuts;
  /// The outer tests of inner requests that this one makes true.
  llvm::SmallVector<llvm::Instruction *, 0> Confirmed;
  /// The choices by floats that this request takes as constant, and that neither side uses.
  llvm::SmallVector<llvm::Instruction *, 0> Modes;
};
using Plan = llvm::MapVector<llvm::Function *, FunctionPlan>;

Plan planShortcuts(const ActivityAnalysis &Activity, const Dependence &Depends,
                   const Hazards &Known);

/// What decides a branch, a select of floats or a truth value that is made a float, if equalities
/// do.
std::optional<Condition> conditionOf(llvm::Instruction &I, const Dependence &Depends);

/// Whether the value is a float that a trial can compute again from its operands.
bool isArithmetic(const llvm::Value &V);

/// Whether the store only counts or sets a flag, so that the sides may differ in it.
bool isBookkeeping(const llvm::StoreInst &Store);

} // namespace kinase::shortcuts

#endif
