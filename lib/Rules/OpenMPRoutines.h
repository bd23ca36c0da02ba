// What the routines of libomp, and Kinase's own for teams of threads, mean to a derivative.
#ifndef KINASE_RULES_OPENMPROUTINES_H
#define KINASE_RULES_OPENMPROUTINES_H

#include "Core/TeamFacts.h"
#include "Support/Calls.h"

namespace kinase {

/// A routine that passes on no derivative.
struct OpenMPRoutine {
  Sync Orders = Sync::None;
  /// Whether it divides work among the threads of a team, or waits for them all.
  bool IsCollective = false;
};

const OpenMPRoutine *findOpenMPRoutine(llvm::StringRef Symbol);

/// How an instruction orders the accesses of different threads, by whatever library.
Sync synchronizationOf(const llvm::Instruction &I);

/// For a routine that compilers call and that Kinase does not support, its construct. Else empty.
llvm::StringRef unsupportedConstruct(llvm::StringRef Symbol);

/// A *fork* is a direct call that each thread of a new team makes. It has no result, and its first
/// argument is the number of threads, or zero for the default.
void markFork(llvm::CallBase &Call);
bool isFork(const llvm::Value &V);

/// Before the symbol of a routine that hands out a chunk of a loop through four pointers, this
/// names one that takes and returns their values instead. The result of the original comes last.
inline constexpr llvm::StringLiteral ByValuePrefix = "kinase.by_value.";

/// The position of the first of those pointers, which are to a flag and three bounds.
std::optional<unsigned> firstChunkOperand(llvm::StringRef Symbol);

/// Operations of a team's reverse mode that stay abstract until the last request has been replaced:
/// `note(member, site, shadow, bytes, bytes of a float)` and `add(member, site, shadow, adjoint)`.
inline constexpr llvm::StringLiteral NoteName = "kinase.team.note", AddPrefix = "kinase.team.add.";

} // namespace kinase

#endif
