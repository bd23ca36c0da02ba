// Copies a row that an inner loop reads again and again, so that it can be read from the copy.
#ifndef KINASE_NORMALFORM_ROWS_H
#define KINASE_NORMALFORM_ROWS_H

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// Whether the load, in `Inner`, steps through the same row in each iteration of `Outer`, or
/// through more or less of it each time, and whether it is known before `Outer` how much of it that
/// is.
bool canCopyRow(llvm::LoadInst &Load, const llvm::Loop &Inner, const llvm::Loop &Outer,
                llvm::ScalarEvolution &SE, const llvm::DominatorTree &Dominators);

/// The same, for a load that runs down one column of a matrix after another. The copy is
/// transposed.
bool canCopyColumns(llvm::LoadInst &Load, const llvm::Loop &Inner, const llvm::Loop &Outer,
                    llvm::ScalarEvolution &SE, const llvm::DominatorTree &Dominators);

/// Whether the load can be copied around its loop's parent, skips over other data, and goes
/// through about as many elements as that parent has trips. A copy then costs little, and gives
/// vectors that need no shuffles.
bool isStridedRowOfPairs(llvm::LoadInst &Load, const llvm::Loop &Inner, llvm::ScalarEvolution &SE,
                         const llvm::DominatorTree &Dominators);

/// Does so if it can. The caller vouches that the row does not change in the loop with this header.
void copyRow(llvm::LoadInst &Load, llvm::BasicBlock &Header,
             llvm::FunctionAnalysisManager &Analyses);

/// A block of Kinase's own, which reverse mode keeps in the arena. A *frozen* one is never written
/// after it has been read.
llvm::CallInst *createTemporary(llvm::IRBuilderBase &B, llvm::Value *Bytes, bool Frozen);
void releaseTemporary(llvm::IRBuilderBase &B, llvm::Value *Block);

} // namespace kinase

#endif
