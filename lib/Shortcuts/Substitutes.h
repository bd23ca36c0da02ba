// Keeps the choices on one equality together.
//
// In `d = x == 0 ? 1 : x; return x == 0 ? x : x * x / d;` the first choice gives a *substitute*: a
// value that is not the limit of those nearby. The general side of the second agrees and is finite
// only because of that, so it says nothing of the slope, and the path taken has to stay.
#ifndef KINASE_SHORTCUTS_SUBSTITUTES_H
#define KINASE_SHORTCUTS_SUBSTITUTES_H

#include "Shortcuts/Plan.h"

namespace kinase::shortcuts {

/// Drops each shortcut whose general side uses a substitute for its equality, be that made in
/// another function or kept in memory.
void dropUsersOfSubstitutes(Plan &Found, const Copies &Flow, const Dependence &Depends,
                            const Hazards &Known);

} // namespace kinase::shortcuts

#endif
