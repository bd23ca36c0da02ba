// Moves a loop into a *segment*, a function that runs some of its steps and can be called again to
// go on:
//
//     do (exit, state, ...) = segment(most, state, ...); while (exit == 0);
//
// Checkpointing runs a segment with a tape or without one, and from any state that it has kept.
#ifndef KINASE_LOOPS_SEGMENTS_H
#define KINASE_LOOPS_SEGMENTS_H

#include "llvm/IR/PassManager.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace kinase {

/// A segment takes the most steps to run, its state and what does not change. Its results start
/// with the members of a `KinaseOutcome`, and go on with its state. The caller passes the trip
/// count if that is known, and else all ones.
inline constexpr unsigned FirstStateParameter = 1, FirstStateResult = 3;

/// A counted loop stays as it is for runs of up to `MostKept` steps. If that is zero it goes, and
/// the entries of `Map` that led into it lead into the segment.
llvm::Function &outlineSegment(llvm::BasicBlock &Header, uint64_t MostKept,
                               llvm::ValueToValueMapTy &Map,
                               llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
