// A split derivative as a log: its augmented primal runs the recorder, and each use a player.
#ifndef KINASE_REVERSE_SPLIT_RECORDING_H
#define KINASE_REVERSE_SPLIT_RECORDING_H

#include "Reverse/Split/Replay.h"
#include "Reverse/Split/Tape.h"

namespace kinase {

/// The size of a tape that holds the record in place, if the log has a bound.
uint64_t tapeBytesFor(const Replay &Log);

/// The adjoint or the tangent of a run, from that of its player, which `Key` describes.
llvm::Function &createReplayingUser(const SplitSignature &Split, const Replay &Log,
                                    const DerivativeKey &Key, llvm::Function &OfPlayer,
                                    const Target &Machine);

llvm::Function &createRecordingPrimal(const SplitSignature &Split, const Replay &Log,
                                      llvm::Constant &Descriptor, const Target &Machine);

} // namespace kinase

#endif
