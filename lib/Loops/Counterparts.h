// What stands for a function or a global of one direction when there are several.
//
// A wide function has the parameters and results of the narrow one, where each that varies stands
// once for each direction. They are scalars, as the way in which a vector is passed depends on the
// CPUs that caller and callee are compiled for.
#ifndef KINASE_LOOPS_COUNTERPARTS_H
#define KINASE_LOOPS_COUNTERPARTS_H

#include "Core/Derivative.h"

namespace kinase {

/// Spreads a list over the directions. `Get` takes an index in the list and a direction.
template <class Getter>
auto spreadOverDirections(const llvm::SmallBitVector &Varying, unsigned Width, Getter Get) {
  llvm::SmallVector<decltype(Get(0U, 0U)), 4> Spread;
  for (unsigned Index = 0; Index < Varying.size(); Index++)
    for (unsigned Direction = 0; Direction < (Varying[Index] ? Width : 1); Direction++)
      Spread.push_back(Get(Index, Direction));
  return Spread;
}

/// The part of a spread list that stands for one entry: one value, or one for each direction.
llvm::ArrayRef<llvm::Value *> directionsAt(llvm::ArrayRef<llvm::Value *> Spread,
                                           const llvm::SmallBitVector &Varying, unsigned Width,
                                           unsigned Index);

/// The wide function, which may have no body yet. A narrow function serves only one width.
llvm::Function &wideOf(llvm::Function &Narrow, unsigned Width);

/// What one direction has in place of a constant that may name globals of which each has its own.
llvm::Constant *constantInDirection(llvm::Constant &C, unsigned Direction, unsigned Width);

} // namespace kinase

#endif
