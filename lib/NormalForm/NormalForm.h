// Private copies of the user's functions, in the one form that the analyses and emitters know.
//
// The form is the same at every optimisation level:
//  - small callees are inlined and the code is simplified;
//  - each call that has a body goes to that body's own copy, and no indirect call is left but the
//    last arm of a test against the functions that fit;
//  - loops are reducible, simplified and in LCSSA form, and there is at most one `ret`;
//  - no atomic instruction both reads and writes what may have a derivative, sums aside;
//  - aggregates only cross calls (see Support/Leaves.h), and none is passed `byval`.
#ifndef KINASE_NORMALFORM_NORMALFORM_H
#define KINASE_NORMALFORM_NORMALFORM_H

#include "Core/CallRule.h"
#include "Loops/Plan.h"
#include "NormalForm/IndirectCalls.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

class Normalizer {
public:
  /// `Pristine` says that the module is as the front end made it.
  Normalizer(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses, const Registry &Registered,
             bool Pristine);

  /// A step of the machine's own, once a copy's loops have their form and before any is cloned.
  std::function<void(llvm::Function &)> MarkIndices = [](llvm::Function &) {};

  /// The copy of `F`. All that it calls is in normal form too.
  llvm::Function &normalize(llvm::Function &F);

  /// A simplified copy of `F`, into which all is inlined that can be. It is not yet in normal form.
  llvm::Function &flatten(llvm::Function &F);

  /// The choices for loops that hold for any request, and so are made once, while a copy is
  /// finished.
  LoopPlans plansBelow(llvm::Function &Copy) const;

  /// Says that the body of `F` has changed, so that no copy of it is used again.
  void invalidate(const llvm::Function &F);

private:
  /// The stages that a copy goes through.
  enum class Stage { Copied, Simplified, Finished };

  llvm::Function *bodyFor(const llvm::CallBase &Call) const;
  llvm::Function &copyOf(llvm::Function &Source);
  llvm::Function *writerFor(const llvm::CallBase &Call);
  llvm::SmallVector<llvm::Function *> redirectCalls(llvm::Function &Copy);
  void simplifyBottomUp(llvm::Function &Root);
  bool inlineCallees(llvm::Function &Copy);
  bool shouldInline(const llvm::CallBase &Call, unsigned CallerSize, bool EvenApart = false) const;
  void inlineForFusion(llvm::Function &Copy);
  void finish(llvm::Function &Copy);
  void makeCalleesCatchable(llvm::ArrayRef<llvm::Function *> Copies);

  llvm::FunctionAnalysisManager &Analyses;
  const Registry &Registered;
  bool Pristine;
  CallTargets Targets;
  llvm::DenseMap<const llvm::Function *, llvm::Function *> Copies, Writers;
  struct Progress {
    Stage Reached = Stage::Copied;
    unsigned Size = 0;
    bool Inlinable = false, KeptApart = false, CalledOnce = false;
  };
  llvm::DenseMap<const llvm::Function *, Progress> Made;
  llvm::DenseMap<const llvm::Function *, LoopPlans> Plans;
};

/// Whether the body that this module has for `F` is the one that will run.
bool hasUsableBody(const llvm::Function &F);

} // namespace kinase

#endif
