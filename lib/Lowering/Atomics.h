// Atomic accesses in the normal form. They stay atomic, for the sake of code outside the
// derivative.
//
// A shadow has to change together with its value, and the reverse sweep has to know the order in
// which threads got at it. So in a module that starts threads, an atomic access to what may be a
// float or an address is also made under one lock. Sums of floats commute, so those of an OpenMP
// module that has no other atomic access to a float take none.
//
// Only loads and stores move derivatives, so an instruction that does both becomes a loop:
//
//     do old = load atomic p;
//     while (!cmpxchg(p, old, new(old)));
//     echo new to p;
//
// The `cmpxchg` is *echoed*: it tells only whether it wrote. The echo (see Core/Intrinsics.h) tells
// what. Sums whose result is not used have a derivative of their own, and stay as they are.
//
// Note [Stale exchanges]
// Equal values need not have equal derivatives, as after another thread has added a zero. So an
// exchange that is retried also fails if the place was written since this thread last accessed it.
#ifndef KINASE_LOWERING_ATOMICS_H
#define KINASE_LOWERING_ATOMICS_H

#include "llvm/IR/Function.h"

namespace kinase {

void lowerAtomics(llvm::Function &F);

} // namespace kinase

#endif
