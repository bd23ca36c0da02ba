// Turns an indirect call into tests against the functions that it might reach:
//
//     p(x)   becomes   p == f ? f(x) : p == g ? g(x) : p(x)
//
// The direct calls are *guesses*, as they may never run. So whatever can't be differentiated under
// one, and the last arm if it is active, stops the program when it is reached, not the compiler.
#ifndef KINASE_CANONICALIZE_INDIRECTCALLS_H
#define KINASE_CANONICALIZE_INDIRECTCALLS_H

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/InstrTypes.h"

namespace kinase {

/// The functions of a module whose addresses are taken.
class CallTargets {
public:
  explicit CallTargets(llvm::Module &M);

  /// The functions that the indirect call might reach.
  llvm::SmallVector<llvm::Function *> candidates(const llvm::CallBase &Call) const;

  bool guessCallees(llvm::Function &F) const;

private:
  struct Uses {
    bool AsPointer = false;
    llvm::SmallVector<int64_t, 1> VirtualSlots;
  };
  void addVirtualTable(llvm::Constant &Table);

  llvm::DenseMap<llvm::FunctionType *, llvm::MapVector<llvm::Function *, Uses>> ByType;
};

/// Whether the program takes the function's address, if only for a virtual table.
bool mayBeCalledIndirectly(const llvm::Function &F);

bool isGuess(const llvm::CallBase &Call);

} // namespace kinase

#endif
