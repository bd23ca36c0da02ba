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

Value *tangentOfResult(const Bundle &Results, size_t Leaf, Type *Ty) {
  if (Value *Float = Results.Floats[Leaf])
    return Float;
  if (Value *Shadow = Results.Shadows[Leaf])
    return Shadow;
  return Ty->isFPOrFPVectorTy() ? Constant::getNullValue(Ty) : Results.Primals[Leaf];
}

Values packArguments(IRBuilderBase &B, const FunctionType &Ty, ArrayRef<Value *> Leaves) {
  Values Arguments;
  for (Type *Whole : Ty.params()) {
    size_t Count = leavesOf(Whole).size();
    Arguments.push_back(pack(B, Whole, Leaves.take_front(Count)));
    Leaves = Leaves.drop_front(Count);
  }
  return Arguments;
}

} // namespace kinase
