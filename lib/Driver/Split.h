// Serves the halves of split requests.
#ifndef KINASE_DRIVER_SPLIT_H
#define KINASE_DRIVER_SPLIT_H

#include "Analysis/ProgramFacts.h"
#include "Driver/Request.h"
#include "Target/Target.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

/// What a module's second halves ask for. It must be taken before any request is served.
class SecondHalves {
public:
  explicit SecondHalves(llvm::Module &M);

  /// The modes that a tape of the function has to serve. Reverse mode is assumed if none is seen.
  llvm::SmallVector<Mode, 2> modesOf(const llvm::Function &Target) const;

private:
  llvm::DenseMap<const llvm::Value *, llvm::SmallVector<Mode, 2>> Modes;
};

/// What serving a first half needs of the module.
struct SplitContext {
  const Target &Machine;
  const Registry &Registered;
  const SecondHalves &Wanted;
  llvm::FunctionAnalysisManager &Analyses;
  llvm::function_ref<ProgramFacts(const Config &)> Analyze;
};

/// Serves `__enzyme_augmentsize` too. `Normal` is the normal form of the request's function.
/// Problems in that are reported here.
llvm::Error serveFirstHalf(const Request &R, llvm::Function &Normal, const SplitContext &C);
void serveSecondHalf(Request R, const Target &Machine);

} // namespace kinase

#endif
