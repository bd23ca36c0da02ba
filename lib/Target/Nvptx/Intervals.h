// Bounds on the integers and addresses of a kernel over a whole launch, as code that computes them
// from its arguments.
//
// The ends are doubles, so that nothing overflows. A value that may wrap round has all of its
// type's range.
#ifndef KINASE_TARGET_NVPTX_INTERVALS_H
#define KINASE_TARGET_NVPTX_INTERVALS_H

#include "Target/Nvptx/Launch.h"

#include "llvm/Analysis/ScalarEvolution.h"

namespace kinase::nvptx {

struct Interval {
  llvm::Value *Low, *High;
};

class Intervals {
public:
  /// `B` stands in another function, which has the first arguments of `F`, and the launch's extents
  /// in the order of `Coordinate`.
  Intervals(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses, llvm::IRBuilderBase &B,
            llvm::ArrayRef<llvm::Value *> Arguments, llvm::ArrayRef<llvm::Value *> Extents);

  /// Where it is used in `At`. An integer counts as signed, and a pointer as the bytes from the
  /// object that it is in.
  Interval of(llvm::Value *V, llvm::BasicBlock *At);

  /// The most that a number of bytes or of iterations comes to.
  llvm::Value *mostOf(const llvm::SCEV *Count, llvm::BasicBlock *At);
  llvm::Value *mostIterationsOf(const llvm::Loop &L);

  Interval sum(Interval X, Interval Y);
  Interval hull(Interval X, Interval Y);
  llvm::Value *number(double X) const { return llvm::ConstantFP::get(B.getDoubleTy(), X); }
  llvm::Value *toInteger(llvm::Value *End);

private:
  llvm::Value *min(llvm::Value *X, llvm::Value *Y) { return B.CreateMinNum(X, Y); }
  llvm::Value *max(llvm::Value *X, llvm::Value *Y) { return B.CreateMaxNum(X, Y); }
  Interval point(double X) const { return {number(X), number(X)}; }
  Interval all(const llvm::Type *Ty) const;
  Interval choose(llvm::Value *Condition, Interval X, Interval Y);
  llvm::Value *isNatural(Interval X) { return B.CreateFCmpOGE(X.Low, number(0)); }
  Interval natural(Interval X) { return {max(X.Low, number(0)), max(X.High, number(0))}; }
  Interval product(Interval X, Interval Y);
  Interval quotient(Interval X, Interval Y);
  Interval fitted(Interval X, const llvm::Type *Ty);

  Interval narrowed(Interval X, llvm::ArrayRef<Test> Tests, llvm::BasicBlock *At);
  Interval ofAddress(llvm::GEPOperator &Step, llvm::BasicBlock *At);
  Interval ofArithmetic(llvm::BinaryOperator &I, llvm::BasicBlock *At);
  Interval ofCall(llvm::CallBase &Call, llvm::BasicBlock *At);
  Interval ofPhi(llvm::PHINode &Phi);
  Interval ofDefinition(llvm::Value *V, llvm::BasicBlock *At);
  Interval ofCount(const llvm::SCEV *S, llvm::BasicBlock *At);

  llvm::ScalarEvolution &SE;
  llvm::DominatorTree &Dominators;
  llvm::LoopInfo &Loops;
  llvm::IRBuilderBase &B;
  llvm::SmallVector<llvm::Value *> Arguments, Extents;
  llvm::DenseMap<std::pair<llvm::Value *, llvm::BasicBlock *>, Interval> Known;
};

} // namespace kinase::nvptx

#endif
