// Rules that users register, adapted to the calling convention of Kinase's own derivatives.
// docs/interface.md gives their signatures.
#ifndef KINASE_LIBRARY_USERRULES_H
#define KINASE_LIBRARY_USERRULES_H

#include "Core/CallRule.h"

namespace kinase {

/// Each takes the list of a registration, which starts with the primal. False if that is malformed.
bool addDerivative(llvm::ArrayRef<llvm::Value *> Listed, Registry &R);
bool addGradient(llvm::ArrayRef<llvm::Value *> Listed, Registry &R);

/// A forward rule in two steps, of which the second takes the tape of the first.
bool addSplitDerivative(llvm::ArrayRef<llvm::Value *> Listed, Registry &R);

} // namespace kinase

#endif
