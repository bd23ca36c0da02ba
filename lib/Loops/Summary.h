// What a loop does, as far as its own code shows: how often it runs, what it carries from one
// iteration to the next, and how its addresses advance. Every loop optimisation starts from here.
//
// All of it is read from ScalarEvolution, but for the reductions. LLVM's RecurrenceDescriptor wants
// a sum's steps in one innermost loop, while the sums that matter here run through whole nests.
#ifndef KINASE_LOOPS_SUMMARY_H
#define KINASE_LOOPS_SUMMARY_H

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// What a header phi is in the first iteration, and in the next one.
llvm::Value *startValue(const llvm::PHINode &Phi, const llvm::Loop &L);
llvm::Value *nextValue(const llvm::PHINode &Phi, const llvm::Loop &L);

/// Null unless the value advances by a fixed step in the loop.
const llvm::SCEVAddRecExpr *recurrenceOf(const llvm::SCEV *S, const llvm::Loop &L);
const llvm::SCEVAddRecExpr *recurrenceOf(llvm::Value *V, const llvm::Loop &L,
                                         llvm::ScalarEvolution &SE);

/// Whether `S` can be computed before the loop, as `expandOnEntry` does.
bool isKnownOnEntry(const llvm::SCEV *S, const llvm::Loop &L, llvm::ScalarEvolution &SE);
llvm::Value *expandOnEntry(const llvm::SCEV *S, const llvm::Loop &L, llvm::ScalarEvolution &SE);

/// A header phi and the partial sums that follow from it in one iteration. Nothing in the loop
/// looks at them, and only the last is used after it. Its adjoint is the same in every iteration,
/// so it does not tie the iterations to an order.
using Reduction = llvm::SmallSetVector<llvm::Instruction *, 4>;

/// Empty if the phi is no such sum.
Reduction findReduction(llvm::PHINode &Phi, const llvm::Loop &L);

/// The address `Start + i * Step` in iteration `i`.
struct AffineAddress {
  const llvm::SCEV *Start, *Step;
};

/// For a pointer or an index. The step of one that does not change is zero.
std::optional<AffineAddress> affineOf(llvm::Value *V, const llvm::Loop &L,
                                      llvm::ScalarEvolution &SE);

/// Loads and stores that keep a constant distance, and advance by a constant step.
struct Stream {
  struct Access {
    llvm::Instruction *I;
    int64_t Offset;
  };

  /// The address of offset zero in the first iteration. Null for an access of any other kind,
  /// which is a stream of its own.
  const llvm::SCEV *Start;
  int64_t Step;
  llvm::SmallVector<Access, 2> Accesses = {};
  /// The numbers of the streams that may meet it where one of the two writes. Only
  /// `separableStreams` looks for them.
  llvm::SmallVector<unsigned, 2> Rivals = {};

  bool writes() const;
  /// The offsets that one iteration covers: the first, and that past the last.
  std::pair<int64_t, int64_t> extent() const;
  /// Whether an iteration may write what another accesses.
  bool linksIterations() const;
};

struct LoopSummary {
  /// The loop is in simplified and LCSSA form.
  LoopSummary(const llvm::Loop &L, llvm::ScalarEvolution &SE);

  const llvm::Loop &L;
  llvm::ScalarEvolution &SE;
  /// Where the latch leaves the loop. Null unless it ends in such a test.
  llvm::BasicBlock *Exit = nullptr;
  /// Whether that is the only way out.
  bool LeavesOnlyAtLatch = false;
  /// The number of the iteration in which the latch leaves, from zero. Null if it is not known.
  const llvm::SCEV *Last = nullptr;

  /// Each header phi is in one of these. An induction comes with its step.
  llvm::SmallMapVector<llvm::PHINode *, const llvm::SCEV *, 4> Inductions;
  llvm::SmallMapVector<llvm::PHINode *, Reduction, 2> Reductions;
  llvm::SmallVector<llvm::PHINode *, 2> Recurrences;

  /// Where code goes that runs once before the loop.
  llvm::Instruction *entry() const { return L.getLoopPreheader()->getTerminator(); }
  bool isKnownOnEntry(const llvm::SCEV *S) const { return kinase::isKnownOnEntry(S, L, SE); }
  bool isCounted() const { return Last && isKnownOnEntry(Last); }
  /// Null unless the loop leaves only at its latch, after a known number of them.
  const llvm::SCEV *trips() const {
    return Last && LeavesOnlyAtLatch ? SE.getAddExpr(Last, SE.getOne(Last->getType())) : nullptr;
  }
  llvm::Value *expand(const llvm::SCEV *S) const { return expandOnEntry(S, L, SE); }

  llvm::Value *firstOf(const llvm::PHINode *Phi) const { return startValue(*Phi, L); }
  llvm::Value *nextOf(const llvm::PHINode *Phi) const { return nextValue(*Phi, L); }
  /// Whether a phi of an exit block takes the total of a reduction.
  bool isTotal(const llvm::PHINode &Result) const;
  /// Whether, of the values that `Matters`, only reductions leave an iteration.
  bool carriesOnlyReductions(llvm::function_ref<bool(const llvm::Value *)> Matters) const;

  /// For a load or store.
  std::optional<AffineAddress> addressOf(llvm::Instruction &Access) const;
  llvm::SmallVector<Stream> streamsOf(llvm::ArrayRef<llvm::Instruction *> Accesses) const;
  /// All accesses of a loop that is one counted block, if a test on entry can tell each stream from
  /// its rivals. Otherwise none.
  llvm::SmallVector<Stream> separableStreams(llvm::AAResults &Aliases) const;
};

/// A new header phi that numbers the iterations from zero.
llvm::PHINode *createCounter(const llvm::Loop &L, llvm::Type *Ty, const llvm::Twine &Name,
                             bool NoSignedWrap = false);

/// `Start + Count * Step`, for an integer or a pointer.
llvm::Value *advance(llvm::IRBuilderBase &B, llvm::Value *Start, llvm::Value *Step,
                     llvm::Value *Count, bool NoSignedWrap = false);

} // namespace kinase

#endif
