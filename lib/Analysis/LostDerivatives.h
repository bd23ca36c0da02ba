// Finds the writes whose derivative constant memory would swallow: those of something active, to a
// place that may have no shadow, and that may be read back later for a useful purpose.
#ifndef KINASE_ANALYSIS_LOSTDERIVATIVES_H
#define KINASE_ANALYSIS_LOSTDERIVATIVES_H

#include "Analysis/Activity.h"

namespace kinase {

class LostDerivatives : ActivityClient {
public:
  explicit LostDerivatives(const ActivityAnalysis &Activity);

  /// Whether a derivative is lost if the destination of the write is constant.
  bool isLostIfConstant(Site Write) const;
  bool isLostIfConstant(Site Call, const TypeAnalysis::Access &A) const;

  /// Whether a place is usefully read after the write, if that is to constant memory.
  bool isReadBack(Site Write, OriginSet Origins, unsigned Place) const;

  /// Whether the body of a function with a rule loses one for certain.
  bool isLostUnderRule(Site Call) const;

  /// Whether it is lost to another process, through memory that both have mapped. Only the run
  /// tells which is, so all counts that the request has not allocated itself. The other can rely on
  /// what was stored there only after a call that *publishes* it: see `Effects`.
  bool isLostToOtherRanks(Site Write) const;

  /// Whether input that a library call reads may replace a float that has a derivative by then.
  bool overwritesActiveFloat(Site Call, const llvm::Value *Pointer, uint64_t Size) const;

private:
  PlacedCells pointersMoved(Site S, Address A) const;
  void record(Site S);
  void recordEffects(Site Call);
  void recordRead(Site S, Slot Pointer, unsigned Place);

  /// By vertex and origins: the last useful read of a place that may be in constant memory.
  llvm::DenseMap<unsigned, llvm::SmallDenseMap<OriginSet, uint64_t, 2>> LastRead;
  /// By vertex: the writes of something varied.
  llvm::DenseMap<unsigned, Span> VariedWrites;
  /// By node: the last read of a pointer from constant memory that leads there.
  llvm::DenseMap<unsigned, uint64_t> LastPointerRead;
  /// The nodes that lead to varied floats which are usefully read as constants.
  llvm::BitVector Misread;
  /// The position of the last call that publishes, or zero.
  uint64_t LastPublished = 0;
};

} // namespace kinase

#endif
