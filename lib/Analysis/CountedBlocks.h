// Decides where the shadows of the views of Kokkos are kept. See Note [Counted blocks].
#ifndef KINASE_ANALYSIS_COUNTEDBLOCKS_H
#define KINASE_ANALYSIS_COUNTEDBLOCKS_H

#include "Analysis/Activity.h"

namespace kinase {

/// For a call that makes, counts or destroys a record. Shadows are counted if they are `Beside`.
void describeCounting(const ActivityAnalysis &Activity, Site S, ValueFacts &Facts);

/// The elements whose record the site makes or destroys, if it does. Their origins are those of
/// the owner.
Slot elementsOfView(const TypeAnalysis &Types, Site S);

} // namespace kinase

#endif
