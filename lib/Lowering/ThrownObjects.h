// Lets derivatives travel inside exceptions.
//
// The C++ run time hands a thrown object from the `throw` to the `catch` out of sight. So each
// `throw` also notes the object's address in a short list, and each `catch` takes its address from
// there if it finds it. That is the same address, but one whose shadow is known. Where the thrown
// memory can borrow a shadow (see Analysis/Borrowing.h), the list only tells that the two are one.
#ifndef KINASE_LOWERING_THROWNOBJECTS_H
#define KINASE_LOWERING_THROWNOBJECTS_H

#include "llvm/IR/Function.h"

namespace kinase {

void relayThrownObjects(llvm::Function &F);

/// Whether the call returns what a handler catches.
bool givesCaughtObject(const llvm::Value &V);

} // namespace kinase

#endif
