// The rules for the primitives that stand for Eigen's algorithms (Lowering/Eigen/Primitives.h).
#ifndef KINASE_LIBRARY_EIGEN_EIGEN_H
#define KINASE_LIBRARY_EIGEN_EIGEN_H

#include "Core/CallRule.h"

namespace kinase {

void addEigenRules(Registry &Registered);

/// Gives the primitives their bodies, which are empty.
void defineEigenPrimitives(llvm::Module &M);

} // namespace kinase

#endif
