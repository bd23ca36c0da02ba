// Turns a request whose function is chosen at run time into one for each function that it may be:
//
//     d(p, x)   becomes   p == f ? d(f, x) : p == g ? d(g, x) : stop
//
// Unless the caller shows all that `p` may be, these requests are *guesses*, which may never run.
// So one that can't be differentiated stops the program when it is reached, not the compiler.
#ifndef KINASE_REQUESTS_CHOSENFUNCTIONS_H
#define KINASE_REQUESTS_CHOSENFUNCTIONS_H

#include "Support/Diagnostics.h"

namespace kinase {

class Target;

/// The functions whose addresses the program takes. Inlining a wrapper may hide that it did.
llvm::SmallVector<llvm::Function *> choosableFunctions(llvm::Module &M);

/// The functions that the request may name, or nothing if it may name something else.
llvm::SmallVector<llvm::Function *> possibleTargets(const llvm::CallBase &Request);

/// Leaves the request as it is if no function fits it.
void splitByTarget(llvm::CallBase &Request, llvm::ArrayRef<llvm::Function *> Choosable,
                   const Target *Machine);

/// Fails the compilation, or for a guess the program that reaches it. The request stays.
void reportForRequest(llvm::ArrayRef<Problem> Problems, llvm::CallBase &Request,
                      const Target *Machine);

} // namespace kinase

#endif
