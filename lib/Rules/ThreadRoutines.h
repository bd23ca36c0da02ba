// What the routines of POSIX and C++ threads, and Kinase's own for them, mean to a derivative.
#ifndef KINASE_RULES_THREADROUTINES_H
#define KINASE_RULES_THREADROUTINES_H

#include "Core/TeamFacts.h"

#include "llvm/IR/InstrTypes.h"

namespace kinase {

/// A routine that passes on no derivative, and leaves the program's own data as it is.
struct ThreadRoutine {
  /// What it does with the object of its first pointer. The thread at the other end of that may
  /// work on any data, so the request has to be sure that it is one of its own.
  enum Signal : uint8_t { None = 0, Waits = 1, Wakes = 2, WaitsOrWakes = 3, Joins = 4 };

  Sync Orders = Sync::None;
  Signal Does = None;
  /// Whether it serves a future, which a program may use without any thread.
  bool IsForFuture = false;
};

const ThreadRoutine *findThreadRoutine(llvm::StringRef Symbol);
const ThreadRoutine *findThreadRoutine(const llvm::Instruction &I);

/// Whether the routine belongs to a lock that `Rules/LibraryTable.cpp` lists.
bool isLockRoutine(llvm::StringRef Symbol);

/// Whether the module's own code may start a thread, other than with OpenMP.
bool startsThreads(const llvm::Module &M);

/// A *spawn* is a direct call that a new thread makes, while the caller goes on. It has no result.
enum class Launch : uint8_t {
  /// Its first arguments are those of `pthread_create`: where the handle goes, and attributes.
  AtOnce,
  /// Its first argument is a thread of the forward sweep, whose reverse it is. It starts when the
  /// reverse sweep comes to the end of that.
  InReverse,
};
void markSpawn(llvm::CallBase &Call, Launch When);
std::optional<Launch> launchOf(const llvm::Value &V);
inline bool isSpawn(const llvm::Value &V) { return launchOf(V).has_value(); }

/// Waits for the threads that nobody else will join, and stops the program if any others that this
/// thread has started on active data are left.
inline constexpr llvm::StringLiteral ExpectJoinedName = "kinase_thread_expect_joined";

/// Stands for a `detach` of a thread that is known to be about to end.
inline constexpr llvm::StringLiteral JoinLaterName = "kinase_thread_join_later";

} // namespace kinase

#endif
