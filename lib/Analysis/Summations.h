// Finds the loops that are better reversed term by term than taped (see NormalForm/Terms.h), and
// the rows that are better copied once than saved or gathered at each read.
//
// A loop qualifies if all that it carries is sums and inactive values, and all active memory that
// it writes is *scratch*: nothing outside the loop reads it, and an iteration either allocates it
// or fills it completely before it reads any of it.
//  - Its terms are reversed early if the adjoints of the sums are known (see Analysis/Seeds.h).
//  - Its terms are *independent* if it is counted, carries only sums, writes nothing but scratch
//    and has no other effect. They can then run side by side.
//  - Independent terms can be run again, if nothing that they read is overwritten later.
#ifndef KINASE_ANALYSIS_SUMMATIONS_H
#define KINASE_ANALYSIS_SUMMATIONS_H

#include "Analysis/Activity.h"
#include "NormalForm/Terms.h"

#include <map>

namespace kinase {

struct RowCopy {
  llvm::LoadInst *Load;
  /// Of the outermost loop in which the row does not change.
  llvm::BasicBlock *Header;
};

struct Restructuring {
  /// Outer loops come first.
  llvm::SmallVector<Summation, 1> Summations;
  llvm::SmallVector<RowCopy, 1> Rows;
};

/// By the instance's number.
std::map<unsigned, Restructuring> planRestructuring(const ActivityAnalysis &Activity,
                                                    llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
