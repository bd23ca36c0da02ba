// What each of MPI's routines may do with the program's floats, whether or not it has a derivative.
#ifndef KINASE_LIBRARY_MPI_CONDUCT_H
#define KINASE_LIBRARY_MPI_CONDUCT_H

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace kinase::mpi {

enum class Conduct : uint8_t {
  /// Moves none, and involves no other rank.
  Local,
  /// Moves none, but another rank may wait for it.
  Synchronizes,
  /// Keeps or hands out pointers, or calls back, as any function without a body may.
  Keeps,
  /// Moves them between calls that have no rule either.
  Closed,
  /// Moves them to or from calls that may have one, or counts those of such a call.
  Open,
  /// Moves them to or from a rank that makes no call for it.
  Remote,
  /// Makes a persistent request.
  Prepares,
  /// Moves what a persistent request names.
  Starts,
  /// May complete a receive.
  Completes,
  /// As `fwrite` does, which the analyses follow without a rule.
  WritesFile,
  ReadsFile,
  /// Has a name that MPI reserves, but is not listed. It may do anything.
  Unknown,
};

/// For the C and the Fortran interfaces. Nothing for a symbol that is not MPI's.
std::optional<Conduct> conductOf(llvm::StringRef Symbol);

} // namespace kinase::mpi

#endif
