// Eigen is all templates, so its algorithms arrive as ordinary functions, and tracing them is right
// at most points. It is wrong where they stop early or take a shortcut, as they do for a diagonal
// matrix or a load that is an eigenvector, and the tape of a solver can be a thousand times its
// data.
//
// These functions are known by name, and their private copies are rewritten before anything is
// inlined into them. That takes no header and no help from the front end.
#include "Lowering/Eigen/Eigen.h"

#include "Lowering/Eigen/Algorithms.h"
#include "Support/Compat.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace kinase {

using namespace eigen;

namespace {
struct Algorithm {
  StringLiteral Scope, Name;
  void (*Rewrite)(Body &);
};
} // namespace

/// Sparse substitutions skip a column if its factor is zero. The indices in it are sure to be
/// valid, which the search for shortcuts can't know.
static void takeGeneralSides(Body &In) {
  using namespace PatternMatch;
  for (Instruction &I : instructions(In.Copy))
    if (auto *Test = dyn_cast<FCmpInst>(&I);
        Test && Test->isEquality() && match(Test->getOperand(1), m_AnyZeroFP()))
      Test->replaceAllUsesWith(In.B.getInt1(Test->getPredicate() == CmpInst::FCMP_UNE));
}

static constexpr Algorithm Algorithms[] = {
    {"internal", "conjugate_gradient", modelIterativeSolver},
    {"internal", "bicgstab", modelIterativeSolver},
    {"internal", "least_square_conjugate_gradient", modelIterativeSolver},
    {"internal", "minres", modelIterativeSolver},
    {"internal", "gmres", modelIterativeSolver},
    {"internal", "idrs", modelIterativeSolver},
    {"DGMRES", "dgmres", refuseIterativeSolver},
    {"SparseRefBase", "construct", modelSparseReference},

    {"SimplicialCholeskyBase", "analyzePattern", modelSimplicialAnalysis},
    {"SimplicialCholeskyBase", "compute", modelSimplicialFactorisation},
    {"SimplicialCholeskyBase", "factorize", modelSimplicialFactorisation},
    {"SimplicialCholeskyBase", "_solve_impl", modelSimplicialSolve},
    {"SimplicialCholesky", "_solve_impl", modelSimplicialSolve},

    {"SparseLU", "analyzePattern", modelLuAnalysis},
    {"SparseLU", "factorize", modelLuFactorisation},
    {"SparseLU", "_solve_impl", modelLuSolve},

    {"PartialPivLU", "compute", modelDenseFactorisation},
    {"PartialPivLU", "_solve_impl", modelDenseSolve},
    {"LLT", "compute", modelDenseFactorisation},
    {"LLT", "_solve_impl_transposed", modelDenseSolve},
    {"LDLT", "compute", modelDenseFactorisation},
    {"LDLT", "_solve_impl_transposed", modelDenseSolve},

    {"JacobiSVD", "compute", modelSvd},
    {"BDCSVD", "compute", modelSvd},
    {"SelfAdjointEigenSolver", "compute", modelSymmetricEigensolver},
    {"SelfAdjointEigenSolver", "computeDirect", modelDirectEigensolver},

    {"MatrixBase", "makeHouseholder", modelMakingReflection},
    {"internal", "householder_qr_inplace_unblocked", modelReduction},
    {"householder_qr_inplace_blocked", "run", modelReduction},
    {"ColPivHouseholderQR", "computeInPlace", modelReduction},
    {"FullPivHouseholderQR", "computeInPlace", modelReduction},
    {"FullPivHouseholderQR", "_solve_impl", modelReduction},
    {"FullPivHouseholderQR", "_solve_impl_transposed", modelInverseOfReduction},
    {"FullPivHouseholderQRMatrixQReturnType", "evalTo", modelInverseOfReduction},
    {"CompleteOrthogonalDecomposition", "computeInPlace", modelReduction},
    {"CompleteOrthogonalDecomposition", "applyZOnTheLeftInPlace", modelReduction},
    {"CompleteOrthogonalDecomposition", "applyZAdjointOnTheLeftInPlace", modelInverseOfReduction},
    {"HessenbergDecomposition", "_compute", modelReduction},
    {"RealSchur", "performFrancisQRStep", modelReduction},
    {"HouseholderSequence", "evalTo", modelInverseOfReduction},
    {"HouseholderSequence", "applyThisOnTheLeft", modelSequence},
    {"HouseholderSequence", "applyThisOnTheRight", modelSequence},
    {"SparseQR", "factorize", modelSparseQr},
    {"SparseQR_QProduct", "evalTo", takeGeneralSides},
    {"sparse_solve_triangular_selector", "run", takeGeneralSides},

    {"RealSchur", "computeNormOfT", checkHessenberg},
    {"RealQZ", "computeNorms", checkHessenberg},
    {"ComplexSchur", "reduceToTriangularForm", checkHessenberg},
    {"internal", "computeFromTridiagonal_impl", checkTridiagonal},
    {"internal", "tridiagonalization_inplace", checkTridiagonalisation},
    {"MatrixBase", "makeHouseholder", checkComplexReflection},
    {"MatrixBase", "applyHouseholderOnTheLeft", checkApplyingReflection},
    {"MatrixBase", "applyHouseholderOnTheRight", checkApplyingReflection},
    {"PartialPivLU", "determinant", checkDeterminant},
};

void modelEigen(Function &Copy, Function &Source) {
  StringRef Symbol = Source.getName();
  auto MayBe = [&](const Algorithm &A) {
    return Symbol.contains(A.Name) && Symbol.contains(A.Scope);
  };
  if (!isOfEigen(Source) || Source.isDeclaration() || sourceSymbol(Source) != Symbol ||
      isGpu(tripleOf(*Source.getParent())) || none_of(Algorithms, MayBe))
    return;
  Spelling Name(Source), Scope = Name.scope();
  for (const Algorithm &A : Algorithms)
    if (A.Name == Name.name() && A.Scope == Scope.name()) {
      Body In(Copy, Source, Name);
      A.Rewrite(In);
      locateCalls(Copy);
    }
}

} // namespace kinase
