// Finds pointers whose shadows are lost because their addresses were disguised on the way.
//
// An integer has a shadow as long as it is an address plus or minus something, with some bits set
// or cleared. It loses it in a shift, or when it is mixed with another address. That is fine for a
// hash. It is an obstacle if the result becomes a pointer again, and that is followed.
#ifndef KINASE_ANALYSIS_DISGUISEDADDRESSES_H
#define KINASE_ANALYSIS_DISGUISEDADDRESSES_H

#include "Analysis/DataFlow.h"

namespace kinase {

class DisguisedAddresses : ActivityClient {
public:
  DisguisedAddresses(const ActivityAnalysis &Activity, const DataFlow &Flow);

  bool isFollowedAt(Site S) const;

private:
  void addRoundTrips(const DataFlow &Flow, const llvm::BitVector &Addresses,
                     llvm::function_ref<bool(Slot)> IsAtStake);

  /// What is computed from a disguised address, and from the distance between two objects.
  llvm::BitVector Disguised, Distances;
};

} // namespace kinase

#endif
