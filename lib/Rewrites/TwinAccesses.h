// Repeats the borrowed accesses of one function on their twins (see BorrowedShadows.h).
#ifndef KINASE_REWRITES_TWINACCESSES_H
#define KINASE_REWRITES_TWINACCESSES_H

#include "Analysis/Borrowing.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

/// The functions of Rules/Models/Twins.c, in normal form.
struct TwinRoutines {
  llvm::Function *Open, *Close, *Cover, *Find;
};

struct TwinTable {
  llvm::Value *Handle;
  TwinRoutines Routines;
};

/// By the type of float.
using TwinTables = llvm::SmallDenseMap<llvm::Type *, TwinTable, 2>;

/// `Borrowers` are the calls that use the tables too.
void addTwinAccesses(llvm::ArrayRef<BorrowedAccess> Accesses,
                     const llvm::SmallPtrSetImpl<const llvm::Instruction *> &Borrowers,
                     const TwinTables &Tables, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
