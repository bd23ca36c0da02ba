// The calls by which a forward sweep takes part in checkpointing: see Analysis/Replays.h for what
// they are for, and Checkpoint/Hooks.h for what they do.
#ifndef KINASE_SHADOW_REPLAYHOOKS_H
#define KINASE_SHADOW_REPLAYHOOKS_H

#include "Checkpoint/Runtime.h"
#include "Target/Target.h"

namespace kinase {

/// The operands of a log are the logger, the start, the bytes, the kind, and whether it counts.
inline constexpr llvm::StringLiteral LogName = "kinase_checkpoint_log";

class ReplayHooks {
public:
  explicit ReplayHooks(llvm::Value *Arena) : Arena(Arena) {}

  /// Has replays skip a call or a write, or take what a load or a copy reads from the record.
  void apply(llvm::Instruction &New, ReplayFacts::Kind Does) const;

  /// `Kind` has the bits of `KinaseOfShadow` and `KinaseWrites`.
  void log(llvm::IRBuilderBase &B, llvm::Value *Start, llvm::Value *Bytes, int Kind,
           llvm::Value *Counts);
  /// Logs the operands of a call with a rule.
  void logOperands(llvm::CallBase &New, const ReplayFacts &Facts);
  /// For a call that its rule records.
  void announceOutputs(llvm::CallBase &New, const ReplayFacts &Facts) const;

  /// In the place of a block of the arena. A shadow comes cleared.
  llvm::Value *allocate(llvm::IRBuilderBase &B, llvm::Value *Bytes, llvm::Value *Alignment,
                        KinaseBlockKind Kind) const;
  /// In the place of a local of an untaped step.
  llvm::Value *allocateLocal(llvm::IRBuilderBase &B, llvm::Value *Bytes,
                             llvm::Value *Alignment) const;

  /// Replaces a call to the program's allocator, and returns what does. `Release` frees the block
  /// if the request fails, unless it is null.
  llvm::CallBase &track(llvm::CallBase &Allocation, llvm::Value *Bytes, bool Clears,
                        KinaseBlockKind Kind, llvm::Value *Release) const;
  /// `Release` is called on the block and up to two more words. It is null for a block of the
  /// arena.
  void release(llvm::IRBuilderBase &B, llvm::Value *Release,
               llvm::ArrayRef<llvm::Value *> Arguments, bool IsLasting) const;
  /// The size of a block as every replay is told it.
  llvm::Value *steadySize(llvm::IRBuilderBase &B, llvm::Value *Block, llvm::Value *Told) const;

private:
  llvm::Value *Arena, *Logger = nullptr;
};

} // namespace kinase

#endif
