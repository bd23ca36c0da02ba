// The operations by which threads work together, as the analyses and the emitters know them.
//
// Note [Reversing threads]
// Between two barriers of a program without races, a place is either written by one thread, or read
// by any number, or summed into atomically. The reverse sweep repeats the barriers, so there the
// shadow of that place is taken by one thread, or summed into, or read. Only the sums can meet.
// All threads pass a barrier at the same call, so what another one writes after this one has read
// is written later in the code too, and `Overwrites` sees it as it would in one thread.
#ifndef KINASE_CORE_THREADS_H
#define KINASE_CORE_THREADS_H

#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// Says that the call waits for other threads and passes on no derivative. The reverse sweep makes
/// the same call.
void markBarrier(llvm::CallInst &Call);
bool isBarrier(const llvm::Value &V);

/// The `V` of another thread. Only the target knows what the route means, and it replaces the call.
llvm::Value *createExchange(llvm::IRBuilderBase &B, llvm::Value *V,
                            llvm::ArrayRef<llvm::Value *> Route);

/// The sum of the `V` of all threads that took this one's value in the exchange.
llvm::Value *createTransposedExchange(llvm::IRBuilderBase &B, llvm::Value *V,
                                      const llvm::CallInst &Exchange);

/// The operands of an exchange are the value, an `i1` that says if it is transposed, and the route.
bool isExchange(const llvm::Value &V);

/// Whether it is an atomic addition or subtraction of floats.
bool isAtomicSum(const llvm::Value &V);

} // namespace kinase

#endif
