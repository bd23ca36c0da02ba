// The calls by which a gradient hands seeds over to a block that replaces one of the caller's.
// Target/Handover.c explains the method.
#ifndef KINASE_SHADOW_HANDOVER_H
#define KINASE_SHADOW_HANDOVER_H

#include "Target/Target.h"

namespace kinase {

class HandoverEmitter {
public:
  HandoverEmitter(llvm::IRBuilderBase &B, const Target &Machine, llvm::Value *Arena,
                  const FunctionFacts *Facts = nullptr)
      : B(B), Machine(Machine), Arena(Arena), BesideCheckpoints(Facts && Facts->BesideCheckpoints) {
  }

  /// In all these, `Shadow` is null at run time where there is none.
  void noteMade(const llvm::CallBase &Allocation, llvm::StringRef Allocator, llvm::Value *Shadow,
                llvm::Value *Bytes, const Contents &Holds) const;
  void noteFreed(const llvm::CallBase &Release, llvm::Value *Shadow, const Contents &Holds) const;
  void noteFreedView(const llvm::CallBase &Destroy, llvm::Value *Shadow, llvm::Value *Bytes,
                     const Contents &Holds) const;
  /// Comes before the write. `Primal` is null if it may not be read.
  void noteWrite(llvm::Value *Shadow, llvm::Value *Primal, llvm::Value *Bytes, bool WasRead) const;

  /// These come before and after the reverse sweep. An old shadow may be kept if the caller can't
  /// have seen the new one.
  void turn() const;
  void finish(bool MayKeep) const;

private:
  llvm::Constant *describe(const Contents &Holds, llvm::StringRef Message) const;
  void note(llvm::StringRef What, llvm::ArrayRef<llvm::Value *> Arguments) const;
  void call(llvm::StringRef Name, llvm::ArrayRef<llvm::Value *> Arguments) const;

  llvm::IRBuilderBase &B;
  const Target &Machine;
  llvm::Value *Arena;
  /// If so, the notes pass through Checkpoint/Hooks.h.
  bool BesideCheckpoints;
};

/// What releases a block of this allocator's if it is given nothing else. Null if that is not
/// known.
llvm::Value *plainReleaseFor(llvm::IRBuilderBase &B, llvm::StringRef Allocator);

/// Whether it is the turn of an inner gradient. Reverse mode can't follow that, so it leaves it
/// out.
bool isHandoverTurn(const llvm::Instruction &I);

} // namespace kinase

#endif
