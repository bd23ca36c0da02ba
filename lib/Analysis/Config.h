// Which derivative of a function is wanted, and what its caller knows of the arguments.
#ifndef KINASE_ANALYSIS_CONFIG_H
#define KINASE_ANALYSIS_CONFIG_H

#include "Core/CallRule.h"

namespace kinase {

class ModuleContext;

/// Says that a `Ty` lies at `Offset`, and again every `Stride` bytes unless that is zero.
struct Declaration {
  int64_t Offset;
  uint64_t Stride;
  llvm::Type *Ty;

  bool operator==(const Declaration &Other) const {
    return Offset == Other.Offset && Stride == Other.Stride && Ty == Other.Ty;
  }
};

/// Where the budget of a gradient comes from.
enum class BudgetKind : uint8_t {
  /// It can have none, and is never checkpointed.
  None,
  /// The environment, or what the process may use.
  Usual,
  /// The request, which passes the bytes in the place of the arena.
  Given,
};

struct Config {
  struct Parameter {
    bool Active = false;
    /// The caller does not need what the function writes there.
    bool Unneeded = false;
    /// What the caller's own code shows of the memory that a pointer leads to.
    llvm::SmallVector<Declaration, 1> Types = {};
    /// The global that the pointer leads into, and the bytes of that which its shadow covers.
    llvm::GlobalVariable *Global = nullptr;
    uint64_t Offset = 0, Bytes = 0;
    /// Whether the caller gives the pointer to code without a body too.
    bool HandedOut = false;

    bool operator==(const Parameter &Other) const {
      return Active == Other.Active && Unneeded == Other.Unneeded && Types == Other.Types &&
             Global == Other.Global && Offset == Other.Offset && Bytes == Other.Bytes &&
             HandedOut == Other.HandedOut;
    }
  };

  ModuleContext *Context;
  Mode M;
  /// One for each leaf.
  llvm::SmallVector<Parameter, 4> Parameters;
  bool ActiveResult;
  bool NeedsResult = true;
  /// As in `FunctionFacts`.
  bool StrongZero = false, Traces = false;
  /// Whether the sweeps are separate requests. Between them the root returns, and its caller may
  /// change all memory that it can reach.
  bool Split = false;
  /// How many derivatives are taken side by side.
  unsigned Width = 1;
  /// Whether many threads make the request at once, with memory in common.
  Concurrency Threads = Concurrency::Serial;
  /// Globals that nothing but the function can reach, and that are not needed after it.
  llvm::SmallVector<llvm::GlobalVariable *, 2> Scratch = {};
  /// Whether those threads wait for each other, and may be given different arguments.
  bool ArgumentsDiffer = false;
  /// Whether the derivative may be differentiated again, by any of its floats.
  bool Nested = false;
  /// Whether the active memory is the caller's own, and no code without a body has been given it.
  bool OwnsMemory = false;
  BudgetKind Budget = BudgetKind::None;
  /// Whether the request may throw an exception of C++ if it exceeds that.
  bool MayThrow = false;

  // These only place messages. Configurations that differ in nothing else are equal.

  /// The call that the derivative is for. Warnings and split derivatives need one.
  const llvm::Instruction *Request = nullptr;
  bool Warns = false;

  /// Whether one call runs both sweeps, with the seeds in hand from the start.
  bool isReversedAtOnce() const { return M == Mode::Reverse && !Split; }

  bool operator==(const Config &Other) const {
    return M == Other.M && Parameters == Other.Parameters && ActiveResult == Other.ActiveResult &&
           NeedsResult == Other.NeedsResult && StrongZero == Other.StrongZero &&
           Traces == Other.Traces && Split == Other.Split && Width == Other.Width &&
           Threads == Other.Threads && Scratch == Other.Scratch &&
           ArgumentsDiffer == Other.ArgumentsDiffer && Nested == Other.Nested &&
           OwnsMemory == Other.OwnsMemory && Budget == Other.Budget && MayThrow == Other.MayThrow;
  }
};

} // namespace kinase

#endif
