// What differs between the machines that derivatives run on.
#ifndef KINASE_TARGET_TARGET_H
#define KINASE_TARGET_TARGET_H

#include "Core/Derivative.h"

#include "llvm/Support/Error.h"

namespace kinase {

class ActivityAnalysis;
struct ProgramFacts;
struct Config;

class Target {
public:
  /// Null if Kinase has no support for the module's machine.
  static std::unique_ptr<Target> create(llvm::Module &M);
  virtual ~Target() = default;

  /// Whether each request is made by many threads at once, which run scalar code. Nothing is then
  /// gained by shaping loops for the vectoriser.
  virtual bool isGpu() const { return false; }

  /// Comes before any function is copied.
  virtual void prepareModule() const {}

  /// Adds what the machine and the place of a request for `Subject` mean for its derivative.
  virtual void configure(Config &, llvm::Function & /*Normal*/, const llvm::CallBase & /*Request*/,
                         const llvm::Function & /*Subject*/) const {}

  /// Notes what the reverse sweep should still know of the indices of loops.
  virtual void markIndices(llvm::Function &) const {}

  /// Rewrites a function in normal form as the machine needs it. Null if it is left as it is.
  virtual llvm::Expected<llvm::Function *> adapt(llvm::Function &, const Config &) const {
    return nullptr;
  }

  /// Adds the problems that only this machine has, and takes the choices that only it has.
  virtual void inspect(const ActivityAnalysis &, ProgramFacts &) const {}

  /// Adds floats to those in a shadow.
  void accumulate(llvm::IRBuilderBase &B, llvm::Value *Shadow, llvm::Align Alignment,
                  llvm::Value *Adjoint, const llvm::AAMDNodes &Scopes, Concurrency Threads) const;

  /// Reads floats from a shadow and clears them: see `isTake`.
  llvm::Value *take(llvm::IRBuilderBase &B, llvm::Value *Shadow, llvm::Type *Ty,
                    const llvm::AAMDNodes &Scopes) const;

  /// Stops the program with a message if the condition holds. Adds no block.
  void failIf(llvm::IRBuilderBase &B, llvm::Value *Condition, llvm::StringRef Message) const;

  /// The shadow of a pointer, or for a constant one spare memory of any length that is needed:
  /// zeros to read, or else bytes to write that nobody reads.
  llvm::Value *spareIfConstant(llvm::IRBuilderBase &B, llvm::Value *Pointer, llvm::Value *Shadow,
                               bool Written) const;
  llvm::Value *spareIf(llvm::IRBuilderBase &B, llvm::Value *Condition, llvm::Value *Otherwise,
                       bool Written) const;

  /// An arena holds all that one request records. Its calls stay abstract until `linkRuntime`, so
  /// that to an outer derivative they are an allocator.
  /// It lies in a local, or in `arenaBytes` of memory from `malloc`.
  llvm::Value *openArena(llvm::IRBuilderBase &B, llvm::Value *Memory = nullptr) const;
  /// One for a call in a function with these facts, which shares its budget if that matters.
  llvm::Value *openArenaBeside(llvm::IRBuilderBase &B, llvm::Value *Parent,
                               const FunctionFacts &Facts) const;
  virtual uint64_t arenaBytes() const = 0;
  void closeArena(llvm::IRBuilderBase &B, llvm::Value *Arena) const;
  llvm::Value *allocate(llvm::IRBuilderBase &B, llvm::Value *Arena, llvm::Value *Bytes,
                        llvm::Value *Alignment) const;

  /// Has the report on the tape, if there is to be one, count bytes of the arena for the line of
  /// `At`. They are `What`, and `Cure` would avoid them.
  void reportBytes(llvm::IRBuilderBase &B, llvm::Value *Arena,
                   llvm::function_ref<llvm::Value *()> Bytes, const llvm::Instruction &At,
                   const llvm::Twine &What, llvm::StringRef Cure) const;

  /// Whether a block of the program's is so large that no allocator would give it. A shortage that
  /// the arena, which may be null, may have caused does not count. Null if the answer is sure to be
  /// no.
  virtual llvm::Value *refuses(llvm::IRBuilderBase &, llvm::Value * /*Arena*/,
                               llvm::Value * /*Bytes*/) const {
    return nullptr;
  }

  /// A copy of all that the arena holds, or null unless `Wanted`. Restoring uses it up. A GPU has
  /// neither.
  llvm::Value *saveArena(llvm::IRBuilderBase &B, llvm::Value *Arena, llvm::Value *Wanted) const;
  void restoreArena(llvm::IRBuilderBase &B, llvm::Value *Arena, llvm::Value *Copy) const;

  /// Has the arena call `Release` when it closes, on a block and up to two more words. A null
  /// `Release` protects the block from such calls.
  void releaseOnClose(llvm::IRBuilderBase &B, llvm::Value *Arena, llvm::Value *Release,
                      llvm::ArrayRef<llvm::Value *> Arguments) const;

  /// If the function frees an argument, the gradient in its shadow must still reach the caller.
  void protectShadows(llvm::IRBuilderBase &B, const Bundle &Given) const;

  /// Clears the hidden shadow of a global, as a request starts.
  virtual void clearShadow(llvm::IRBuilderBase &B, llvm::GlobalVariable &Shadow) const = 0;

  virtual void linkRuntime() const = 0;

  /// A message for the run-time support.
  llvm::Constant *text(llvm::IRBuilderBase &B, llvm::StringRef Message) const;

protected:
  explicit Target(llvm::Module &M) : M(M) {}

  virtual llvm::SyncScope::ID scopeOfSums() const { return llvm::SyncScope::System; }

  llvm::Module &M;

private:
  mutable llvm::StringMap<llvm::Constant *> Messages;
};

/// The arena, the function, the block and two more words, as the run-time support takes them.
Values operandsOfRelease(llvm::IRBuilderBase &B, llvm::Value *Arena, llvm::Value *Release,
                         llvm::ArrayRef<llvm::Value *> Arguments);

} // namespace kinase

#endif
