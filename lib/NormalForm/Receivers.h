// The code does not show the class of a virtual call's receiver, so any function in the same slot
// of any table counts as a guess. In the standard library's shared pointers, futures and threads
// that would tie all their classes and the program's into one recursion. There the class is known
// by the function that makes the call. A callee that is left out by mistake is refused when it is
// reached.
#ifndef KINASE_NORMALFORM_RECEIVERS_H
#define KINASE_NORMALFORM_RECEIVERS_H

#include "llvm/IR/InstrTypes.h"

namespace kinase {

/// Notes what is known on the indirect calls of a private copy, before it is inlined.
void noteReceivers(llvm::Function &Copy, const llvm::Function &Source);

bool fitsReceiver(const llvm::CallBase &Call, const llvm::Function &Callee);

} // namespace kinase

#endif
