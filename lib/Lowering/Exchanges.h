// Takes apart the atomic instructions that both read and write, so that only loads and stores move
// derivatives. Each becomes a loop, and stays as atomic as it was:
//
//     do old = load atomic p;
//     while (!cmpxchg(p, old, new(old)));
//     echo new to p;
//
// The `cmpxchg` is *echoed*: it tells only whether it wrote. The echo (see Core/Intrinsics.h) tells
// what. Sums whose result is not used have a derivative of their own, and stay as they are.
#ifndef KINASE_LOWERING_EXCHANGES_H
#define KINASE_LOWERING_EXCHANGES_H

#include "llvm/IR/Function.h"

namespace kinase {

void expandExchanges(llvm::Function &F);

} // namespace kinase

#endif
