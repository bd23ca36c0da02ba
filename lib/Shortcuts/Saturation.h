// Floats that vary, but may be constant on an open set, as `fmax(x, 0)` is, or equal to another
// there, as `fmax(x, y)` is.
//
// An equality that holds on such a set is no special point, and says nothing of the values that the
// float was computed from.
#ifndef KINASE_SHORTCUTS_SATURATION_H
#define KINASE_SHORTCUTS_SATURATION_H

#include "Shortcuts/Conditions.h"
#include "Shortcuts/Copies.h"
#include "Shortcuts/Hazards.h"

namespace kinase::shortcuts {

class Saturation {
public:
  Saturation(const Copies &Flow, const Hazards &Known);

  /// Whether the value may stay the same while those of its function that it comes from change.
  bool hidesSources(const llvm::Value *V) const { return Hiding.contains(V); }

  /// Whether it may be such a float, or a function of one, from anywhere.
  bool mayBeFlat(const llvm::Value *V) const { return FlatValues.contains(V); }
  /// Whether it may come from memory in which a constant has been put.
  bool mayBePreset(const llvm::Value *V) const { return PresetValues.contains(V); }

  /// Whether the test asks, in each instance, if a float is at a bound that it was clamped to.
  /// An input that lies among clamped floats may be there by itself, so a test of those does not.
  bool testsBound(const Equality &E) const;

  /// Whether it compares a float with the result of a choice that it has taken part in.
  bool testsExtremum(const Equality &E) const;

private:
  using ValueSet = llvm::DenseSet<const llvm::Value *>;

  ValueSet valuesFrom(llvm::BitVector Starts) const;
  llvm::BitVector findPreset() const;
  Values fixedChoicesOf(Site S) const;
  bool isDecidedByOrder(const llvm::Instruction &I) const;
  bool isChosenFrom(const Instance &In, const llvm::Value *Extremum,
                    const llvm::Value *Other) const;
  bool mayCoincide(const Instance &In, const llvm::Value *A, const llvm::Value *B) const;
  void visit(Site S, llvm::BitVector &Flat);
  void findHiding(llvm::BitVector Flat);
  void findUnclamped();

  const Copies &Flow;
  const Hazards &Known;
  ValueSet Hiding, FlatValues, PresetValues;
  /// The copies of what is chosen by order are marked with its bounds, or else with no number.
  Marks Bounds{Flow};
  /// The choices that have bounds, and the copies of inputs in memory that have passed none.
  llvm::BitVector Clamps, Unclamped;
  llvm::DenseMap<const llvm::Function *, llvm::SmallVector<const Instance *, 1>> Instances;
};

} // namespace kinase::shortcuts

#endif
