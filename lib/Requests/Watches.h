// The plugin's part in `kinase::check_gradient`: copies of functions that report their *decisions*,
// which are the comparisons of floats, and the operations that hide one, such as `fabs`.
//
//     copy = watch_decisions(adapter, &enzyme_const, f, &enzyme_const, observer);
//
// The copy is called as the adapter is, and calls `observer(place, outcome)` for each decision. Two
// runs on either side of a kink then show which one makes it.
#ifndef KINASE_REQUESTS_WATCHES_H
#define KINASE_REQUESTS_WATCHES_H

#include "NormalForm/NormalForm.h"

namespace kinase {

/// The calls of `watch_decisions`.
llvm::SmallVector<llvm::CallBase *> watchesIn(llvm::Function &F);

/// Comes after all requests, as the watched functions may make some.
void replaceWatches(llvm::Module &M, Normalizer &Normal);

} // namespace kinase

#endif
