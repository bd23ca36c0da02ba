// The functions of Eigen whose bodies give a value but hide its derivative.

#include "Lowering/Families.h"
#include "Lowering/Rewrite.h"

using namespace llvm;

namespace kinase::lowering {

bool lowerEigen(CallBase &Call) {
  // It subtracts a multiple of pi/2 in fixed-point arithmetic, for the sine of a large float.
  if (Call.getCalledOperand()->getName() != "_ZN5Eigen8internal16trig_reduce_hugeEfPi")
    return false;
  Rewrite R(Call);
  R.graft(R.operand(0));
  return true;
}

} // namespace kinase::lowering
