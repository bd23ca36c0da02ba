// The rewrites, each for the functions that Eigen.cpp lists.
#ifndef KINASE_LOWERING_EIGEN_ALGORITHMS_H
#define KINASE_LOWERING_EIGEN_ALGORITHMS_H

#include "Lowering/Eigen/Body.h"

namespace kinase::eigen {

void modelIterativeSolver(Body &In);
void refuseIterativeSolver(Body &In);
void modelSparseReference(Body &In);

void modelSimplicialAnalysis(Body &In);
void modelSimplicialFactorisation(Body &In);
void modelSimplicialSolve(Body &In);

void modelLuAnalysis(Body &In);
void modelLuFactorisation(Body &In);
void modelLuSolve(Body &In);

void modelDenseFactorisation(Body &In);
void modelDenseSolve(Body &In);

void modelSvd(Body &In);
void modelSymmetricEigensolver(Body &In);
void modelDirectEigensolver(Body &In);

void modelMakingReflection(Body &In);
/// These say in which order the function applies reflections: see Householder.cpp.
void modelReduction(Body &In);
void modelInverseOfReduction(Body &In);
void modelSequence(Body &In);
void modelSparseQr(Body &In);

void checkHessenberg(Body &In);
void checkJacobiSweeps(Body &In);
void checkTridiagonal(Body &In);
void checkTridiagonalisation(Body &In);
void checkComplexReflection(Body &In);
void checkApplyingReflection(Body &In);
void checkDeterminant(Body &In);

/// Stops the program if the condition holds, and `Data` points to active floats.
void stopIf(Body &In, llvm::Value *Condition, llvm::Value *Data, const llvm::Twine &Cause,
            const llvm::Twine &Cure);

} // namespace kinase::eigen

#endif
