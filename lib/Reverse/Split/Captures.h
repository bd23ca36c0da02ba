// A region takes a local such as a `std::vector` by address. That keeps its pointers in memory,
// where a player can't have them. If all regions only read it, they can take its members by value
// instead.
#ifndef KINASE_REVERSE_SPLIT_CAPTURES_H
#define KINASE_REVERSE_SPLIT_CAPTURES_H

#include "llvm/IR/Instructions.h"

namespace kinase {

/// `Forks` are of one function, and each is the only call of its region. They are replaced.
void passMembersByValue(llvm::ArrayRef<llvm::CallBase *> Forks);

} // namespace kinase

#endif
