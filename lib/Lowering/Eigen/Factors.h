// What the rewrites of direct solvers share.
#ifndef KINASE_LOWERING_EIGEN_FACTORS_H
#define KINASE_LOWERING_EIGEN_FACTORS_H

#include "Lowering/Eigen/Body.h"

namespace kinase::eigen {

/// Whether these members of a solver are named only by the functions that set it up, factorise and
/// solve. Only then can its factor do without a derivative.
bool servesOnlySolves(llvm::Module &M, llvm::StructType &Layout, llvm::ArrayRef<int> Members);

/// The solver that a member function is of, also if it is inherited.
Spelling solverOf(const Spelling &Member);

/// Whether this is the `_solve_impl` of a sparse solver for dense matrices. That for sparse ones
/// calls it for some columns at a time.
bool solvesDensely(const llvm::Function &Solve);

/// Whether there is a view of every result of those.
bool canViewSolutions(llvm::Module &M, const Spelling &Solver);

/// The sparse matrix of the same numbers and indices that is stored by columns.
Spelling byColumns(const Spelling &Sparse);

/// A dynamic vector is a pointer and a size, and so is a permutation.
llvm::Value *dataOf(Body &In, llvm::Value *Vector);

/// Calls a member that takes a matrix. The analyses see the solver, whose blocks are replaced.
void runInactively(Body &In);

/// What a failure of the solver does to a derivative: NaN if the program asks an object of this
/// class template for its status, and a stop if it does not.
llvm::Value *consequenceOfFailure(Body &In, llvm::StringRef Class);

} // namespace kinase::eigen

#endif
