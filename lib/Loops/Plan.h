// What is done with a loop, and why nothing cheaper is. `print<kinase-plan>` shows it:
//
//     loop at fit.c:7:3:
//       not early: the adjoint of its total is not known before it has run
//       rerun: each iteration of this reduction is run again and reversed at once, ...
//       not batch: it has no inner loop, so LLVM can vectorise it
#ifndef KINASE_LOOPS_PLAN_H
#define KINASE_LOOPS_PLAN_H

#include "Core/Facts.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"

namespace kinase {

/// In the order in which they are weighed.
enum class Choice : uint8_t {
  Fuse,       ///< it runs inside the nest that fills its array
  Ragged,     ///< it has a version for rows that are all equally long
  Split,      ///< it is cut where the tests of its counter change
  Argmin,     ///< only the iteration that wins its search is differentiated
  Early,      ///< each iteration is reversed as soon as it has run
  Rerun,      ///< the reverse sweep runs each iteration again, and reverses it at once
  Batch,      ///< iterations run side by side, in the lanes of vectors
  CopyRow,    ///< it reads from a copy that is made outside a loop around it
  Save,       ///< the arrays that it reads are saved once, or not at all
  Jam,        ///< a few of its iterations go through their inner loops together
  Checkpoint, ///< if its tape grows too large, its steps are replayed from snapshots
  Tape,       ///< the reverse sweep has a loop for it, which reads the tape
  Share,      ///< runs of it that read the same values have one place on the tape
  Upward,     ///< that loop runs from the first iteration to the last
  Gate,       ///< that loop is skipped where the result is not selected
};

/// What rules a choice out. Null if nothing does.
using WhyNot = const char *;

inline WhyNot unlessOn(bool Switch) { return Switch ? nullptr : "it is switched off"; }

struct Decision {
  Choice What;
  bool Taken;
  /// The effect of a choice that is taken, and otherwise the objection.
  std::string Text;
  llvm::DebugLoc At;
};

/// A block from outside the loop that each iteration fills before it reads it.
struct Scratch {
  llvm::Instruction *Allocation;
  /// The pointers to its first byte by which the loop knows it.
  llvm::SmallSetVector<llvm::Value *, 1> Starts = {};
};

struct RowCopy {
  llvm::LoadInst *Load;
  /// Of the outermost loop in which the row does not change.
  llvm::BasicBlock *Header;
};

/// Loads that go through one array, and the writes of their nest that may meet them.
struct ArrayRead {
  llvm::SmallVector<llvm::LoadInst *, 2> Loads;
  llvm::SmallVector<llvm::Instruction *, 2> Rivals;
  /// Whether the array may change after the nest.
  bool IsSaved = false;
};

struct LoopPlan {
  explicit LoopPlan(const llvm::Loop &L, unsigned InstanceId = 0);

  /// `Place` is where the effect is, if that is not the whole loop.
  void choose(Choice What, const llvm::Twine &Effect, const llvm::Instruction *Place = nullptr);
  /// Notes the objection, and says whether there is one.
  bool rulesOut(Choice What, WhyNot Why);
  /// Takes back a choice that could not be carried out.
  void withdraw(Choice What, WhyNot Why);

  /// The same for all copies of a loop of the source.
  std::string Name;
  llvm::DebugLoc At;
  llvm::SmallVector<Decision, 4> Decisions;

  // What the transforms need to know. It points into the code that was planned for.

  unsigned InstanceId;
  llvm::BasicBlock *Header;
  llvm::SmallVector<llvm::PHINode *, 2> Reductions;
  Timing When = Timing::Taped;
  /// Up to so many iterations are taped all the same.
  uint64_t MostTaped = 0;
  /// If not zero, so many iterations run side by side, each with its own scratch.
  unsigned BatchSize = 0;
  /// Whether it is unrolled and jammed, and whether a loop around it is outlined.
  bool IsJammed = false, IsInOutlined = false;
  /// For a jam, the loads that no store of the loop can meet.
  llvm::SmallVector<llvm::Instruction *, 0> Unwritten;
  llvm::SmallVector<Scratch, 1> Scratches;
  llvm::SmallVector<RowCopy, 1> Rows;
  llvm::SmallVector<ArrayRead, 0> Arrays;

  /// Whether it moves to a segment, for runs of over `MostTaped` steps, and that segment.
  bool IsCheckpointed = false;
  const llvm::Function *Segment = nullptr;
  /// Its sums of which only the derivatives are needed. A segment would have to compute them.
  llvm::SmallVector<llvm::PHINode *, 0> UnreadSums;
  /// For a loop that should be checkpointed, its place as messages give it.
  std::string Place;

  bool isOutlined() const { return When != Timing::Taped || BatchSize; }
};

using LoopPlans = std::vector<LoopPlan>;

/// Shows each loop of the source once, with what was decided for any of its copies.
void printPlans(llvm::ArrayRef<LoopPlan> Plans, llvm::raw_ostream &OS);

/// Tells the user of the choices that save a tape or a shadow, and of batches.
void remarkOnPlans(llvm::ArrayRef<LoopPlan> Plans, const llvm::Function &F);

/// A function that does one iteration of a loop, or a batch of them.
struct OutlinedIteration {
  /// So many of its first parameters and results are the loop's reductions. Zero for any other
  /// function.
  unsigned Reductions = 0;
  Timing When = Timing::Taped;

  explicit operator bool() const { return Reductions; }
};

using OutlinedIterations = llvm::DenseMap<const llvm::Function *, OutlinedIteration>;

} // namespace kinase

#endif
