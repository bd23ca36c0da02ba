// Turns an indirect call into tests against the functions that it might reach:
//
//     p(x)   becomes   p == f ? f(x) : p == g ? g(x) : p(x)
//
// The direct calls are *guesses*, as they may never run. So whatever can't be differentiated under
// one, and the last arm if it is active, stops the program when it is reached, not the compiler.
//
// Calls with many candidates share a *dispatcher* that holds the guesses, as n functions that call
// each other would otherwise have n² of them:
//
//     p(x)   becomes   i = indexOf(p), i < n ? dispatch(i, x) : p(x)
#ifndef KINASE_NORMALFORM_INDIRECTCALLS_H
#define KINASE_NORMALFORM_INDIRECTCALLS_H

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/InstrTypes.h"

#include <map>

namespace kinase {

/// The functions of a module whose addresses are taken.
class CallTargets {
public:
  explicit CallTargets(llvm::Module &M);

  /// The functions that the indirect call might reach.
  llvm::SmallVector<llvm::Function *> candidates(const llvm::CallBase &Call) const;

  bool guessCallees(llvm::Function &F);

private:
  struct Uses {
    bool AsPointer = false;
    llvm::SmallVector<int64_t, 1> VirtualSlots;
  };
  struct Dispatcher {
    llvm::Function *IndexOf = nullptr, *Dispatch = nullptr;
  };
  void addVirtualTable(llvm::Constant &Table);
  void guessThroughDispatcher(llvm::CallBase &Call, llvm::ArrayRef<llvm::Function *> Candidates);

  llvm::DenseMap<llvm::FunctionType *, llvm::MapVector<llvm::Function *, Uses>> ByType;
  /// By the candidates, and all that decides how they are called.
  std::map<std::vector<const void *>, Dispatcher> Dispatchers;
};

/// Whether the program takes the function's address, if only for a virtual table.
bool mayBeCalledIndirectly(const llvm::Function &F);

} // namespace kinase

#endif
