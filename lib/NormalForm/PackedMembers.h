// A small struct is passed in registers, so a `float` and an `int` may be packed into one integer
// and cut out of it again. The analyses know one thing for each value, and would take the `int` for
// the bits of a float. InstCombine would fold the pair, but can't be used here.
#ifndef KINASE_NORMALFORM_PACKEDMEMBERS_H
#define KINASE_NORMALFORM_PACKEDMEMBERS_H

#include "llvm/IR/Function.h"

namespace kinase {

/// Replaces each member that is cut from an integer by the value that was packed there. Returns
/// whether there was one.
bool forwardPackedMembers(llvm::Function &F);

} // namespace kinase

#endif
