// What a request's code shows of its threads, before any analysis.
//
// Each task has classes of its own for its thread and its future, and a virtual call may reach
// those of all the file's tasks. *Rapid type analysis* leaves out the classes whose virtual tables
// the request never names. Such a guess counts as a call without a body.
#ifndef KINASE_ANALYSIS_THREADUSE_H
#define KINASE_ANALYSIS_THREADUSE_H

#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/Function.h"

namespace kinase {

class ThreadUse {
public:
  explicit ThreadUse(const llvm::Function &Root);

  bool spawns() const { return Spawns; }

  /// Whether a call deals with a thread or a task that the request has not started.
  bool meetsStranger(const llvm::Instruction &I) const;

private:
  bool Spawns = false, MakesFutures = false;
  llvm::DenseSet<const llvm::Instruction *> Unreached;
};

} // namespace kinase

#endif
