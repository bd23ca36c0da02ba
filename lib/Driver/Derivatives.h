// Makes all the derivatives that one request needs, from a worklist.
#ifndef KINASE_DRIVER_DERIVATIVES_H
#define KINASE_DRIVER_DERIVATIVES_H

#include "Analysis/Config.h"
#include "Shadow/GlobalShadows.h"
#include "Target/Target.h"

#include "llvm/IR/PassManager.h"

#include <map>

namespace kinase {

class Derivatives final : public DerivativeProvider {
public:
  Derivatives(const Target &Machine, llvm::FunctionAnalysisManager &Analyses, unsigned Width)
      : Machine(Machine), Analyses(Analyses), Globals(Width) {}

  /// The function that a request calls. It clears the shadows of globals, owns the arena, and
  /// ignores its own parameter for one.
  /// `Passed` says for each parameter which global it points to, if any. Where the function also
  /// uses that by name, the hidden shadow takes the place of the caller's for the call.
  llvm::Expected<llvm::Function *> createEntry(const DerivativeKey &Key,
                                               llvm::ArrayRef<Config::Parameter> Passed);

  /// The parts of that, for an entry of another shape. This one defines all that is needed.
  llvm::Expected<Derivative> make(const DerivativeKey &Key);
  void resetGlobals(llvm::IRBuilderBase &B) const { Globals.emitReset(B, Machine); }
  /// If the function frees an argument, the gradient in its shadow must still reach the caller.
  void protectShadows(llvm::IRBuilderBase &B, const Bundle &Given) const;

  Derivative derivativeOf(const DerivativeKey &Key) override;
  llvm::GlobalVariable &shadowOf(llvm::GlobalVariable &Global) override {
    return Globals.of(Global);
  }

private:
  llvm::Error define(const DerivativeKey &Key, const Derivative &D);
  llvm::Error tidy(llvm::Function &F);
  llvm::Error tune(llvm::Function &F);
  llvm::CallBase *callWithArena(llvm::IRBuilderBase &B, const DerivativeKey &Key, Bundle Given);

  const Target &Machine;
  llvm::FunctionAnalysisManager &Analyses;
  std::map<DerivativeKey, Derivative> Declared;
  llvm::SmallVector<DerivativeKey> Undefined;
  /// Callers come before their callees.
  llvm::SmallVector<llvm::Function *> Defined;
  llvm::SmallPtrSet<const llvm::Function *, 4> Terms;
  GlobalShadows Globals;
};

} // namespace kinase

#endif
