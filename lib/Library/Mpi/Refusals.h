// The rules for routines of MPI that have no derivative. They refuse each call that would need one.
#ifndef KINASE_LIBRARY_MPI_REFUSALS_H
#define KINASE_LIBRARY_MPI_REFUSALS_H

#include "Core/CallRule.h"
#include "Library/Mpi/Conduct.h"

namespace kinase::mpi {

/// The ways in which a source file may pass floats from rank to rank that no call names.
struct SideChannels {
  explicit SideChannels(const llvm::Module &M);

  bool SharesMemory = false, WritesFiles = false;
  /// Whether it may make a datatype whose displacements lead from one object to another.
  bool SpansObjects = false;
  /// Whether floats may travel as packed bytes, and by persistent requests.
  bool PacksFloats = false, StartsFloats = false;
  bool HasNonblockingCollectives = false;

  /// Whether floats may arrive in a call that only names a request, or be checked there.
  bool needsCompletions() const { return PacksFloats || StartsFloats || HasNonblockingCollectives; }
  /// Whether a derived datatype may reach other objects than the buffer, or from MPI_BOTTOM any.
  bool mayLeaveBuffer(const llvm::CallBase &Call) const;
};

/// Whether a start's requests lie in a local which only MPI writes, so that each call which makes
/// one of them is in sight.
bool startsOwnRequests(const llvm::CallBase &Start);

std::unique_ptr<CallRule> createRefusingRule(Conduct Does, Mode M, SideChannels Channels);

inline constexpr llvm::StringLiteral SupportPrefix = "kinase_mpi_";
inline constexpr llvm::StringLiteral OrInactive =
    ", or move the call into a function marked with "
    "__enzyme_inactivefn if no derivative should pass";

} // namespace kinase::mpi

#endif
