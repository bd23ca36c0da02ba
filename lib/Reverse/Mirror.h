// The control flow of the reverse sweep: the forward sweep's, with every edge turned round.
//
// Each block that can reach the return gets a reverse block, and each edge between two of them a
// block for the adjoints of phis. A reverse block goes on to the predecessor that the forward sweep
// came from. At a loop header the counter tells which that was. At other joins the condition of the
// branch that parted the paths does, or else a phi that numbers the predecessors. Loops and
// branches with nothing to reverse are skipped, so they put nothing on the tape.
#ifndef KINASE_REVERSE_MIRROR_H
#define KINASE_REVERSE_MIRROR_H

#include "Tape/Sweeps.h"

#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// What goes into the blocks of the mirror image. The builder stands at their end.
class MirrorContents {
public:
  virtual ~MirrorContents() = default;
  virtual void reverseBlock(llvm::BasicBlock &Forward) = 0;
  virtual void reverseEdge(llvm::BasicBlock &From, llvm::BasicBlock &To) = 0;
  /// Ends the sweep with a terminator.
  virtual void finish() = 0;
};

/// Fills `S.Reverse`, and notes its shape in `S`. Only loops in `S.ReverseLoops` are reversed.
void buildMirror(Sweeps &S, const BlockSet &Live, const llvm::DominatorTree &Dominators,
                 llvm::IRBuilderBase &B, MirrorContents &Contents);

} // namespace kinase

#endif
