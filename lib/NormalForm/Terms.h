// Moves the body of a summing loop into a function of its own, the *term*:
//
//     for (i = 0; i < n; i++) sum = term(sum, i, ...);
//
// Reverse mode takes the whole gradient of each term at once, where it would otherwise tape them.
#ifndef KINASE_NORMALFORM_TERMS_H
#define KINASE_NORMALFORM_TERMS_H

#include "Core/Facts.h"
#include "NormalForm/ControlFlow.h"
#include "Support/Leaves.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"

namespace kinase {

/// A block from outside the loop that each iteration fills before it reads it.
struct Scratch {
  llvm::Instruction *Allocation;
  /// The pointers by which the loop knows it: those to its first byte, and the rest.
  llvm::SmallSetVector<llvm::Value *, 1> Starts = {}, Others = {};
};

struct Summation {
  llvm::BasicBlock *Header;
  llvm::SmallVector<llvm::PHINode *, 2> Sums = {};
  Timing When = Timing::Taped;
  /// Whether the terms may run side by side, if each gets its own scratch.
  bool SideBySide = false;
  llvm::SmallVector<Scratch, 2> Scratches = {};
  /// Whether the sums may be added up in another order.
  bool Reorderable = false;
  /// Up to so many terms are taped all the same.
  uint64_t MostTaped = 0;
};

/// Whether the loop has one way out that leads to a return, and that at its latch.
bool canOutline(const llvm::Loop &L, const BlockSet &Live);
llvm::BasicBlock *exitOf(const llvm::Loop &L);

/// What goes into the term: the loop, and the paths on which it throws or stops, to their ends.
llvm::SmallSetVector<llvm::BasicBlock *, 16> regionOf(const llvm::Loop &L);

/// Whether the loop is counted, and carries only these sums and values that advance by fixed steps.
bool carriesOnlySums(const llvm::Loop &L, llvm::ArrayRef<llvm::PHINode *> Sums,
                     llvm::ScalarEvolution &SE);

/// The parameters are the sums, the other header phis, and what the loop uses from outside. The
/// results are the sums, the next values of phis without a fixed step, what else is used after the
/// loop, and whether an uncounted loop goes on.
struct Term {
  llvm::Function *F = nullptr;
  llvm::SmallSetVector<llvm::Value *, 16> Inputs;
  llvm::SmallSetVector<llvm::Value *, 4> Outputs;
  unsigned SumCount = 0;
  /// For each header phi, what it advances by, or null.
  Values Steps;
  /// Null if the loop is not counted.
  llvm::Value *Trips = nullptr;

  /// What stands for a constant or an input in a function with the term's parameters.
  llvm::Value *inside(llvm::Function &Like, llvm::Value *V) const;
};

/// Leaves the loop as it is. `Extras` become parameters too.
Term extractTerm(const llvm::Loop &L, llvm::ArrayRef<llvm::PHINode *> Sums,
                 llvm::ArrayRef<llvm::Value *> Extras, llvm::ScalarEvolution &SE);

/// A function like a term that does the work of several in a row.
struct Batch {
  llvm::Function *F = nullptr;
  unsigned Size = 0;
};

/// Puts calls in the loop's place: of the batch while one fits, then of the term. The loop is cut
/// off, unless short runs are to be taped.
void callTerms(const llvm::Loop &L, const Term &T, Batch Several, const Summation &S);

bool isTerm(const llvm::Function &F);
bool callsTerm(const llvm::Instruction &I);
/// `Taped` for what is no call of a term.
Timing timingOfTerm(const llvm::Instruction &I);
/// How many of the first arguments of a term's call are sums.
unsigned sumCountOf(const llvm::CallBase &Call);

} // namespace kinase

#endif
