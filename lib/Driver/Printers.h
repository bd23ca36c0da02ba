// The passes that print what a stage of `differentiate` leaves.
#ifndef KINASE_DRIVER_PRINTERS_H
#define KINASE_DRIVER_PRINTERS_H

#include "llvm/IR/PassManager.h"

namespace kinase {

struct Printer;

/// The printer that has this name in a pipeline, or null.
const Printer *findPrinter(llvm::StringRef Name);

/// Prints for each request, or for each function of a module that makes none.
void runPrinter(const Printer &Chosen, const llvm::Module &M,
                llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
