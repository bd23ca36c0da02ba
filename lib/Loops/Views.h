// Lets a nest read an array through a *view*, which reverse mode saves once or not at all, where it
// would otherwise tape each load:
//
//     if (no store of the nest meets what it reads of `in`)
//       nest, reading from view(in, first, end)
//     else
//       nest, as it was
//
// Core/Intrinsics.h says what a view is. The test uses the bounds of Extents.h.
#ifndef KINASE_LOOPS_VIEWS_H
#define KINASE_LOOPS_VIEWS_H

#include "Loops/Extents.h"
#include "Loops/Plan.h"

namespace kinase {

/// The extent of a load of a float that reaches both its bounds where its guards hold, none of
/// which changes in the nest. So all between those bounds may be read.
std::optional<Extent> exactExtentOf(llvm::LoadInst &Load, const llvm::Loop &Nest,
                                    llvm::FunctionAnalysisManager &Analyses);

/// Says whether it could. The nest keeps its blocks for the version with views.
bool readThroughViews(llvm::BasicBlock &Header, llvm::ArrayRef<ArrayRead> Arrays,
                      llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
