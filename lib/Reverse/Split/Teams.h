// Logs and replays a parallel region.
//
// Each thread of the recorder writes a log of its own, which holds the chunks that it was given, so
// a team of the same size replays any schedule. The player keeps the barriers. Around all else that
// may order threads the recorder logs *tickets*, and the player passes those in the same order.
#ifndef KINASE_REVERSE_SPLIT_TEAMS_H
#define KINASE_REVERSE_SPLIT_TEAMS_H

#include "Core/Facts.h"

namespace kinase {

/// Puts placeholders for tickets around the instruction, where it needs them, and returns them.
llvm::SmallVector<llvm::Instruction *, 2> placeTickets(llvm::Instruction &I);

/// Makes each thread call `Recorder`, with a log that starts at `Bytes`, and returns the note of
/// the team. `Log` is the address of a `KinaseLog`.
llvm::Value *recordFork(llvm::CallInst &Fork, llvm::Function &Recorder, uint64_t Bytes,
                        llvm::Value *Log);

/// Replaces a fork by one that has one more argument.
llvm::CallInst &redirectFork(llvm::CallInst &Fork, llvm::Function &Region, llvm::Value *Last);

// These complete players once they have been analysed. That of a region then takes the address of a
// *playback* in the place of its log, and that of its fork passes one in the place of the note.

/// `Outer` is the playback of the region around this one, or null.
void playFork(llvm::CallInst &Fork, llvm::Value *Outer);
void playRegion(FunctionFacts &Region, llvm::ArrayRef<llvm::Value *> Tickets);
/// Whether the instruction of a region is a barrier, and has become one that needs no arguments.
bool playBarrier(llvm::Instruction &I, FunctionFacts &Region);

} // namespace kinase

#endif
