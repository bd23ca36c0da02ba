// Finds where a derivative would be lost at a step that has none.
//
// Beside constant and active, a value may be *opaque*: it depends on an active input through such a
// step. It may steer a branch, or be printed. If it reaches an active output, the first step on the
// way is an obstacle. Those are two searches of the data flow: forwards up to the steps, and
// backwards through them.
//
// An integer that a call returns is like one that a float was rounded to. So it may be converted to
// a float, but its bits may not be read as one.
//
// Where one place holds a float at one time and an integer at another, only the run tells which of
// them is operated on. The obstacle is then a `BitsTest`.
#ifndef KINASE_ANALYSIS_OPACITY_H
#define KINASE_ANALYSIS_OPACITY_H

#include "Analysis/DataFlow.h"
#include "Analysis/DisguisedAddresses.h"

namespace kinase {

class Opacity : ActivityClient {
public:
  explicit Opacity(const ActivityAnalysis &Activity);

  /// Adds the *puns*: accesses that are typed as integers, but may move the bits of floats that
  /// matter. If there are new ones, all analyses have to be run again.
  bool findPuns(SiteSet &Puns) const;

  /// Whether a derivative is sure to be lost if the site is reached.
  bool losesDerivative(Site S) const { return Lossy.contains(S.position()); }
  /// Whether that is so only because it accesses memory that the outside has handed out.
  bool sharesMemory(Site S) const { return !Lossy.lookup(S.position()); }
  bool followsDisguisedAddress(Site S) const { return Disguises.isFollowedAt(S); }

  /// The tests to make on arrival at the site, each for a step.
  struct Doubt {
    Site Step;
    BitsTest Test;
  };
  llvm::ArrayRef<Doubt> doubtsAt(Site S) const;

  /// Whether the value depends on an active input with no step between, or is a pointer to such.
  bool isExposed(Site S, const llvm::Value *V) const;
  /// Whether an active output depends on the value in any way.
  bool matters(Site S, const llvm::Value *V) const;

private:
  void judge(const DataFlow::Step &S);
  void placeTest(const Doubt &D, const llvm::Instruction &At, int &Budget);
  void judgeUncarriedLoads();

  DataFlow Flow;
  /// What holds an active float or any of its bits; and the same for its leading bits.
  llvm::BitVector Exposed, Leading;
  /// What an output depends on; and the same without conversions.
  llvm::BitVector Matters, MattersAsBits;
  /// What may be an integer that never was a float.
  llvm::BitVector MayBeInteger;
  DisguisedAddresses Disguises;
  /// By position: the integer at which a derivative is lost, if it is one.
  llvm::DenseMap<uint64_t, const llvm::Value *> Lossy;
  llvm::DenseMap<uint64_t, llvm::SmallVector<Doubt, 0>> Doubts;
};

} // namespace kinase

#endif
