// Where memory lives in reverse mode, and which loads the reverse sweep may repeat.
//
// A load may be repeated if no write that may overlap it can run later, up to the end of the
// request. Freeing is a write. "Overwritten" is the safe answer: the value is then saved.
#ifndef KINASE_ANALYSIS_OVERWRITES_H
#define KINASE_ANALYSIS_OVERWRITES_H

#include "Analysis/Activity.h"

namespace kinase {

class Overwrites : ActivityClient {
public:
  explicit Overwrites(const ActivityAnalysis &Activity);

  /// For an alloca, or a library call that makes, measures or releases a block.
  Placement placementOf(Site S) const;
  bool isOverwritten(Site Read) const { return isOverwrittenFrom(Read, Read); }
  /// Whether what is read may change at any time from another site on.
  bool isOverwrittenFrom(Site Start, Site Read) const {
    return isWrittenFrom(Start.span().First, Read);
  }
  /// Whether it may change after the outermost loop around the read.
  bool isOverwrittenAfterNest(Site Read) const { return isWrittenFrom(Read.span().Last + 1, Read); }
  /// Whether what is read, or anything that a pointer leads to, may change from a position on.
  bool isWrittenFrom(uint64_t First, Site Read) const;
  bool isWrittenFrom(uint64_t First, Slot Pointer) const {
    return isWrittenFrom(First, Pointer, UnknownSize, Anything);
  }
  /// Whether a write or a release may change what is read, wherever the two stand.
  bool mayMeet(Site Write, Site Read) const;
  /// Whether the memory may change after the call has returned.
  bool isOverwritten(Site Call, const TypeAnalysis::Access &A) const;

  /// Whether no pointer into another node leads to the same memory.
  bool isPrivate(Address A) const { return A && !Nodes[A.Node].Aliased; }

  /// Whether, moreover, the memory is made inside the request and ends with it.
  bool isLocal(Address A) const { return isPrivate(A) && !Nodes[A.Node].Foreign; }

  /// Whether the store is of an output that nothing reads any more. It then waits for the end of
  /// the reverse sweep, so that it overwrites no input that shares its memory.
  bool isLate(Site Write) const { return Late.contains(Write.position()); }

  /// Whether the instruction stores a pointer into a block that a float may be stored to later.
  bool isPointerBeforeFloat(Site Write) const;

  /// Whether anything may throw from the site on, other than an allocation that fails.
  bool mayThrowFrom(Site S) const { return LastThrow >= S.span().First; }

  /// Whether other threads may reach what the instruction reads, or what a store writes.
  bool isContended(Site Access) const;

  /// Whether only memory that the caller does not need, and nothing reads, is written.
  bool isUnneeded(Site Write) const;
  bool isUnneeded(Slot Pointer) const;

  /// Whether the instruction does something that the caller could notice.
  bool isObservable(Site S) const;

private:
  /// The kinds of access that may meet in aliased memory. Floats do not meet pointers and the
  /// members of objects. Any other block may be used for one type after another.
  enum Class : uint8_t { Floats = 1, Others = 2, Anything = Floats | Others };
  /// An offset, a stride and a size.
  using Extent = std::tuple<int64_t, uint64_t, uint64_t>;
  struct Usage {
    /// The last write to each.
    llvm::SmallDenseMap<Extent, uint64_t, 2> Writes;
    /// The last write that may be to any byte.
    uint64_t LastAnywhere = 0;
    uint64_t LastFloat = 0;
    bool Read = false, Aliased = false, ReleasedWithOthers = false;
    /// Whether the request fills it with an array of anything but floats.
    bool IsWorkArray = false;
    /// Whether a pointer into it may come from outside, and whether it is Kinase's own.
    bool Foreign = false, Temporary = false, Frozen = false;
  };

  bool isAliased(Slot Pointer) const;
  Class classOf(Site Access) const;
  static Class classOf(const Effects::Operand &Does);
  bool isWrittenFrom(uint64_t First, Slot Pointer, int64_t Size, Class C) const;
  Usage &usageOf(Address A) { return Nodes[Graph.resolve(A).Node]; }
  void record(Slot Pointer, uint64_t Size, Class C, uint64_t Last);
  void recordCall(Site S);
  void recordUses(Site S);
  void findLateStores();
  Slot blockOf(Site S) const;

  std::vector<Usage> Nodes;
  /// The last writes to aliased memory, by their class.
  uint64_t LastAliased[Anything + 1] = {};
  /// The function's own statics, which can meet only each other, and the last write to any.
  llvm::BitVector OwnStatics;
  uint64_t LastOwnStatic = 0;
  /// The last call that may write whatever has been shown to unknown code or to a rule.
  uint64_t LastOpaque = 0;
  uint64_t LastThrow = 0;
  llvm::SmallDenseSet<uint64_t, 4> Late;
};

/// The pointer to what a write or a release changes, or null.
const llvm::Value *changedBy(Site S);
bool createsBlock(Site S);

/// Whether a local is still there for the reverse sweep.
bool staysOnStack(Site Local, const Config &Q);

} // namespace kinase

#endif
