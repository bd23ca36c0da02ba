// What the run-time support of a GPU has to know of the host's code around a call: see
// `DeviceEffects`. It follows for itself what such calls do to each other.
#ifndef KINASE_ANALYSIS_DEVICECALLS_H
#define KINASE_ANALYSIS_DEVICECALLS_H

#include "Analysis/LostDerivatives.h"

namespace kinase {

class DeviceCalls : ActivityClient {
public:
  DeviceCalls(const ActivityAnalysis &Activity, const LostDerivatives &Lost);

  /// Fills in the operands, with one more for the result, and what a copy moves.
  void describe(Site Call, FunctionFacts &Facts) const;

private:
  OperandFacts describe(Site Call, const llvm::Value *Pointer) const;

  const LostDerivatives &Lost;
  /// The last write to memory that a kernel may read: by the host, and by code out of sight.
  uint64_t LastByHost = 0, LastUnseen = 0;
  /// The nodes that are given to such code.
  llvm::BitVector Shown;
};

/// Why the call can't be part of this request, if it can't.
llvm::Error checkDeviceCall(const ActivityAnalysis &Activity, Site Call);

} // namespace kinase

#endif
