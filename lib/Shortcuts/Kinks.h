// A general side that is smooth only as a whole.
//
// At x = 0 the derivative of `sign(x) * fabs(x)`, or of a series that ends at its first small term,
// is not the limit of those nearby. A short side that is itself computed from the tested float, as
// in `x == 0 ? x : ...`, is then the better guide.
#ifndef KINASE_SHORTCUTS_KINKS_H
#define KINASE_SHORTCUTS_KINKS_H

#include "Shortcuts/Relations.h"

namespace kinase::shortcuts {

/// Whether the general side may meet a tie, or the kink of an operation, where the tests hold.
/// `Tested` is for the shortcut's own tests, and `Exact` for all of them.
bool mayMeetKink(const Shortcut &S, llvm::ArrayRef<llvm::Instruction *> Tests,
                 const Relations &Tested, const Relations &Exact, const Hazards &Known);

} // namespace kinase::shortcuts

#endif
