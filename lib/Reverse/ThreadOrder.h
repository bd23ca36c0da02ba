// What the sweeps of one thread do for the sake of the others. The thread's arena stands for it.
// Library/Threads/Tickets.h and Library/Threads/TeamRuntime.c explain the calls.
#ifndef KINASE_REVERSE_THREADORDER_H
#define KINASE_REVERSE_THREADORDER_H

#include "Shadow/ShadowedBody.h"

namespace kinase {

class ThreadOrder {
public:
  ThreadOrder(const Emission &E, ShadowedBody &Body) : E(E), Facts(*E.Key.Facts), Body(Body) {}

  /// Adds to the forward sweep, before the instruction itself is emitted.
  void record(llvm::Instruction &Old);

  /// Emits `Reverse`, the reverse of the instruction, in its turn.
  void replay(llvm::IRBuilderBase &B, llvm::Instruction &Old,
              llvm::function_ref<void()> Reverse) const;

private:
  void noteAddresses(llvm::IRBuilderBase &B, llvm::Instruction &Old);
  llvm::CallInst *callAsMember(llvm::IRBuilderBase &B, llvm::StringRef Routine, llvm::Type *Result,
                               llvm::ArrayRef<llvm::Value *> Arguments = {}) const;

  const Emission &E;
  const FunctionFacts &Facts;
  ShadowedBody &Body;
  struct Tickets {
    llvm::Value *Before = nullptr, *After = nullptr;
  };
  llvm::DenseMap<const llvm::Instruction *, Tickets> Drawn;
};

/// Whether the team decides at run time how the adjoint of the load is added to its shadow.
bool addsByPlan(const DerivativeKey &Key, const llvm::Instruction &Old);
void addByPlan(llvm::IRBuilderBase &B, const DerivativeKey &Key, ShadowedBody &Body,
               llvm::LoadInst &Old, llvm::Value *Adjoint);

} // namespace kinase

#endif
