// The rewrites, each for the functions that Eigen.cpp lists.
#ifndef KINASE_CANONICALIZE_EIGEN_ALGORITHMS_H
#define KINASE_CANONICALIZE_EIGEN_ALGORITHMS_H

#include "Canonicalize/Eigen/Body.h"

namespace kinase::eigen {

void modelIterativeSolver(Body &In);
void refuseIterativeSolver(Body &In);
void modelSparseReference(Body &In);

void modelSimplicialAnalysis(Body &In);
void modelSimplicialFactorisation(Body &In);
void modelSimplicialSolve(Body &In);

void modelSvd(Body &In);
void modelSymmetricEigensolver(Body &In);
void modelDirectEigensolver(Body &In);

void modelMakingReflection(Body &In);
/// These say in which order the function applies reflections: see Householder.cpp.
void modelReduction(Body &In);
void modelInverseOfReduction(Body &In);
void modelSequence(Body &In);

} // namespace kinase::eigen

#endif
