// The plugin's part in <kinase/kinase.hpp>.
//
// That header makes its requests deep inside templates, and for adapters that take the user's
// function as an argument. This turns them into requests in the user's code, for a known function.
#ifndef KINASE_REQUESTS_TYPEDINTERFACE_H
#define KINASE_REQUESTS_TYPEDINTERFACE_H

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/PassManager.h"

namespace kinase {

bool callsTypedInterface(const llvm::CallBase &Call);

void unwrapTypedRequests(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
