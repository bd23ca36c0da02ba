// Searches of a graph that is given as a list of edges.
#ifndef KINASE_ANALYSIS_REACHABILITY_H
#define KINASE_ANALYSIS_REACHABILITY_H

#include "llvm/ADT/BitVector.h"

#include <vector>

namespace kinase {

using EdgeList = std::vector<std::pair<unsigned, unsigned>>;

/// `Starts` and all that they lead to. It has a bit for each vertex. A vertex of `NeedsAll` counts
/// only when all that lead to it do.
llvm::BitVector reachable(llvm::BitVector Starts, const EdgeList &Edges,
                          const llvm::BitVector &NeedsAll = {});

/// `Ends` and all that leads to them.
llvm::BitVector reaching(llvm::BitVector Ends, EdgeList Edges);

} // namespace kinase

#endif
