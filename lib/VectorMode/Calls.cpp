#include "VectorMode/Calls.h"

#include "Loops/Counterparts.h"

using namespace llvm;

namespace kinase {

Values flattenDirections(const Signature &Own, ArrayRef<Bundle> Directions) {
  SmallVector<Values, 1> Flat(
      map_range(Directions, [&](const Bundle &Each) { return Own.flattenArguments(Each); }));
  return spreadOverDirections(
      Own.varying().Parameters, Directions.size(),
      [&](unsigned Index, unsigned Direction) { return Flat[Direction][Index]; });
}

SmallVector<Bundle, 1> resultsOfDirections(IRBuilderBase &B, const Signature &Own, Value *Call,
                                           unsigned Width) {
  SmallBitVector Varying = Own.varying().Results;
  Values Spread = unpack(B, Call);
  SmallVector<Bundle, 1> Directions;
  for (unsigned Direction : seq(Width)) {
    Values Flat;
    for (unsigned Index : seq<unsigned>(Varying.size()))
      Flat.push_back(directionsAt(Spread, Varying, Width, Index)[Varying[Index] ? Direction : 0]);
    Directions.push_back(Own.gatherResults(Flat));
  }
  return Directions;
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
