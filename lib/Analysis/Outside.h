// The *outside*: the memory that code without a body can reach.
//
// It holds what such code has been given or has returned, the globals that other files can name,
// the static variables that functions which it can call make use of, the exceptions that are
// caught, and all that these lead to. "Outside" is the safe answer.
#ifndef KINASE_ANALYSIS_OUTSIDE_H
#define KINASE_ANALYSIS_OUTSIDE_H

#include "Analysis/Types.h"

namespace kinase {

/// Whether the site is a call that is not looked into, and that may access more than its arguments.
bool reachesOutside(Site S);

/// Whether all that such a call is given becomes part of the outside.
bool keepsArguments(Site S);

class Outside {
public:
  static constexpr uint64_t Never = std::numeric_limits<uint64_t>::max();

  explicit Outside(const TypeAnalysis &Types);

  /// Whether no call reaches it, so that it makes no difference.
  bool isUnreached() const { return ReadableFrom.empty(); }

  /// The positions from which on the outside may read and write a node, or `Never`.
  uint64_t readableFrom(unsigned Node) const { return ReadableFrom[Node]; }
  uint64_t writableFrom(unsigned Node) const { return WritableFrom[Node]; }

  /// Whether the pointer may have come from there, and so may lead to any part of it.
  bool mayLeadAnywhere(Slot Pointer) const {
    return (Pointer.Origins & ViaUnknown) && HandedOutFrom[Pointer.Target.Node] != Never;
  }

  /// The arguments that the caller has given to the outside, which may reach them through any
  /// object of its own.
  llvm::ArrayRef<Address> knownArguments() const { return KnownArguments; }

private:
  void lower(std::vector<uint64_t> &From, Address A, uint64_t Position) const;
  void addCall(Site S);
  void addGlobal(const llvm::GlobalVariable &Global, Address A);

  const TypeAnalysis &Types;
  std::vector<uint64_t> ReadableFrom, WritableFrom, HandedOutFrom;
  llvm::SmallVector<Address, 1> KnownArguments;
};

} // namespace kinase

#endif
