// A module that a test builds or parses, and then runs in its own process.
#ifndef KINASE_TEST_UNIT_JIT_H
#define KINASE_TEST_UNIT_JIT_H

#include "Support/Compat.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"

namespace kinase {

class Jit {
public:
  explicit Jit(llvm::StringRef Source = "") {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();
    Engine = Check(llvm::orc::LLJITBuilder().create());
    llvm::SMDiagnostic Error;
    M = llvm::parseAssemblyString(Source, Error, *Context);
    if (!M)
      llvm::report_fatal_error(Error.getMessage() + ": " + Error.getLineContents());
    kinase::setTriple(*M, Engine->getTargetTriple());
    M->setDataLayout(Engine->getDataLayout());
  }

  /// The module, until the first look-up compiles it.
  llvm::Module &module() { return *M; }

  template <class Signature> Signature *lookup(llvm::StringRef Name) {
    if (M) {
      if (llvm::verifyModule(*M, &llvm::errs()))
        llvm::report_fatal_error("the module is broken");
      Check(Engine->addIRModule({std::move(M), std::move(Context)}));
    }
    return Check(Engine->lookup(Name)).template toPtr<Signature>();
  }

private:
  llvm::ExitOnError Check;
  std::unique_ptr<llvm::LLVMContext> Context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> M;
  std::unique_ptr<llvm::orc::LLJIT> Engine;
};

} // namespace kinase

#endif
