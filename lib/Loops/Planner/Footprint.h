// What a loop does to memory, with all that it calls.
#ifndef KINASE_LOOPS_PLANNER_FOOTPRINT_H
#define KINASE_LOOPS_PLANNER_FOOTPRINT_H

#include "Analysis/Overwrites.h"

namespace kinase {

/// Where the memory of each node is made, read and changed.
class NodeUses {
public:
  explicit NodeUses(const TypeAnalysis &Types);

  struct Uses {
    llvm::SmallVector<Site, 1> Creations, Reads, Changes;
  };
  const Uses &operator[](unsigned Node) const { return Nodes[Node]; }

private:
  std::vector<Uses> Nodes;
};

class Footprint {
public:
  Footprint(const ActivityAnalysis &Activity, const Overwrites &Memory, const NodeUses &Nodes,
            const Instance &In, const llvm::Loop &L);

  /// Those that lead to a return.
  llvm::ArrayRef<Site> sites() const { return Sites; }
  unsigned nodeOf(Site S, const llvm::Value *Pointer) const;
  /// The sites that may change what a load of the loop's own function reads.
  llvm::SmallVector<Site> changesOf(Site Read) const;

  /// Whether the node is scratch (see Planner.h). If it is allocated outside the loop,
  /// this adds it to `Outside`, with no starts if the loop has other pointers into it too.
  bool isScratch(unsigned Node, llvm::SmallVectorImpl<Scratch> &Outside,
                 llvm::FunctionAnalysisManager &Analyses) const;

private:
  /// The instruction of the loop that does what the site does, or calls what does.
  llvm::Instruction *within(Site S) const;

  const TypeAnalysis &Types;
  const Overwrites &Memory;
  const NodeUses &Nodes;
  const Instance &In;
  const llvm::Loop &L;
  std::vector<Site> Sites;
  /// Whether no call in the loop is recursive, or shares its callee with one elsewhere.
  bool IsClosed = true;
};

} // namespace kinase

#endif
