#include "VectorMode/Calls.h"

#include "VectorMode/Counterparts.h"

using namespace llvm;

namespace kinase {

Values flattenLanes(const Signature &Own, ArrayRef<Bundle> Lanes) {
  SmallVector<Values, 1> Flat(
      map_range(Lanes, [&](const Bundle &Lane) { return Own.flattenArguments(Lane); }));
  return spreadOverLanes(Own.lanes().Parameters, Lanes.size(),
                         [&](unsigned Index, unsigned Lane) { return Flat[Lane][Index]; });
}

SmallVector<Bundle, 1> resultsOfLanes(IRBuilderBase &B, const Signature &Own, Value *Call,
                                      unsigned Width) {
  SmallBitVector Varying = Own.lanes().Results;
  Values Spread = unpack(B, Call);
  SmallVector<Bundle, 1> Lanes;
  for (unsigned Lane : seq(Width)) {
    Values Flat;
    for (unsigned Index : seq<unsigned>(Varying.size()))
      Flat.push_back(lanesAt(Spread, Varying, Width, Index)[Varying[Index] ? Lane : 0]);
    Lanes.push_back(Own.gatherResults(Flat));
  }
  return Lanes;
}

} // namespace kinase
