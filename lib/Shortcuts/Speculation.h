// Copies of code that can be run where the program would not run it.
//
// A copy *gives up* where its original might fault, throw, have an effect or go on for ever, and
// enters what it overwrites in a log. An operation whose partial is not finite gives NaN there,
// which then spoils just the results that its derivative would.
#ifndef KINASE_SHORTCUTS_SPECULATION_H
#define KINASE_SHORTCUTS_SPECULATION_H

#include "Shortcuts/Plan.h"

namespace kinase::shortcuts {

/// The fuel that a trial starts with. A copy that gives up leaves a negative amount.
inline constexpr int64_t FullFuel = int64_t(1) << 30;

/// The size of the terms that a float was computed from, and so of its rounding errors. It looks
/// back over `Depth` operations.
llvm::Value *emitMagnitude(llvm::IRBuilderBase &B, llvm::Value *V, unsigned Depth = 3);

/// A function with no body yet, which also takes pointers to the fuel and to the log.
llvm::Function &createSpeculative(const llvm::Function &Like, llvm::Type *Result,
                                  llvm::ArrayRef<llvm::Type *> Parameters,
                                  const llvm::Twine &Suffix);

class Speculator {
public:
  /// Without a log, a copy gives up where it would change memory.
  Speculator(const Dependence &Depends, const Hazards &Known, bool HasLog)
      : Depends(Depends), Known(Known), HasLog(HasLog) {}

  /// Declares the copy of a whole function.
  llvm::Function &copyOf(llvm::Function &F);
  /// Defines all that have been declared.
  void finish();

  const Dependence &Depends;
  const Hazards &Known;
  const bool HasLog;

private:
  llvm::MapVector<llvm::Function *, llvm::Function *> Copies;
  size_t Defined = 0;
};

/// Writes the body of one speculative function.
class Speculation {
public:
  Speculation(Speculator &Callees, llvm::Function &F);

  llvm::IRBuilderBase &builder() { return B; }
  void bind(const llvm::Value *Old, llvm::Value *New) { Copied[Old] = New; }
  llvm::Value *copyOf(llvm::Value *Old) const;

  /// The loads of `Which` are nudged if `Probing` holds as the copy runs. Its stores take
  /// that off again, so memory stays as it is if they write what was read.
  void nudgeLoads(const llvm::SmallPtrSetImpl<const llvm::Value *> &Which, llvm::Value *Probing);
  llvm::Value *nudge(llvm::Value *V);

  void copy(llvm::Instruction &Old, bool ChecksPartials = true);

  /// Goes on as the edge from `From` to `Entry` does. An edge to `Join` goes to code that `Leave`
  /// writes, given where it comes from, and any other that leaves the blocks gives up.
  struct Part {
    const Region &Blocks;
    llvm::BasicBlock *From, *Entry, *Join;
    llvm::ArrayRef<llvm::Instruction *> Omitted;
    bool ChecksPartials;
    llvm::function_ref<void(llvm::BasicBlock &From)> Leave;
  };
  void copy(const Part &P);

  /// Fills memory with what is no number and no address.
  void erase(llvm::Value *Start, uint64_t Bytes);

  void giveUpIf(llvm::Value *Condition);
  void giveUpIfNaN(llvm::Value *Old);

private:
  llvm::BasicBlock *edgeTo(llvm::BasicBlock &To, llvm::BasicBlock *From, const Part &P);
  void copyTerminator(llvm::Instruction &Old, const Part &P);
  llvm::Instruction *clone(llvm::Instruction &Old);
  void burn(llvm::Value *Amount);
  llvm::Value *stalls(llvm::BasicBlock &Latch, llvm::BasicBlock &Header);
  void checkValidity(llvm::Instruction &Old);
  void save(llvm::Value *Start, llvm::Value *Bytes, llvm::Type *Element, int Kind,
            llvm::Value *Magnitude);
  void copyStore(llvm::StoreInst &Old);
  llvm::Value *copyLibraryCall(llvm::CallBase &Old, const LibraryFunction &Known);
  llvm::Value *copyCatching(llvm::CallBase &Old);
  llvm::Value *copyCall(llvm::CallBase &Old);
  llvm::Value *spoilIfSingular(llvm::Instruction &Old, llvm::Instruction &New);

  Speculator &Callees;
  llvm::Function &F;
  llvm::IRBuilder<> B;
  llvm::Value *Fuel, *Log, *Probing = nullptr;
  const llvm::SmallPtrSetImpl<const llvm::Value *> *Nudged = nullptr;
  /// By how much the last load from each address was nudged.
  llvm::DenseMap<const llvm::Value *, llvm::Value *> Offsets;
  llvm::BasicBlock *GiveUp;
  llvm::DenseMap<const llvm::Value *, llvm::Value *> Copied;
  /// The edges into the blocks: where each has come from, and where its copy does.
  llvm::DenseMap<llvm::BasicBlock *,
                 llvm::SmallVector<std::pair<llvm::BasicBlock *, llvm::BasicBlock *>, 2>>
      Edges;
};

/// Whether the function, or one that it calls, needs the log.
bool usesLog(const llvm::Function &F);

/// Whether that code stores a counter or a flag, which a patch may then change by more than a bit.
bool keepsBooks(const llvm::Function &F);

} // namespace kinase::shortcuts

#endif
