// What is known of MPI's routines and predefined handles.
#ifndef KINASE_LIBRARY_MPI_ROUTINES_H
#define KINASE_LIBRARY_MPI_ROUTINES_H

#include "Core/CallRule.h"

namespace kinase::mpi {

struct Parameter {
  enum Kind : uint8_t { Integer, Handle, Sent, Received, Output };

  llvm::StringLiteral Name;
  Kind K;
  /// Of its place in an `MpiCall`.
  size_t Offset;
};

/// A routine that needs the run-time support in at least one mode.
struct Routine {
  /// Without `MPI_`, separated by spaces.
  llvm::StringLiteral Names;
  llvm::StringLiteral Signature;
  /// The support's functions, between `kinase_mpi_` and `_tangent`, `_forward` or `_reverse`. Empty
  /// where there is nothing to do.
  llvm::StringLiteral Tangent, Forward, Reverse;

  llvm::SmallVector<Parameter, 12> parameters() const;
  bool fits(const llvm::FunctionType &Ty) const;
  /// Null if the routine has no such parameter.
  llvm::Value *argument(const llvm::CallBase &Call, llvm::StringRef Name) const;
};

const Routine *findRoutine(llvm::StringRef Symbol);

/// What a routine that is not one of those does.
enum class Conduct : uint8_t {
  /// Moves none of the program's floats.
  Harmless,
  /// Moves them between calls that have no rule either.
  Closed,
  /// Moves them to or from calls that may have one.
  Open,
  /// May complete a receive.
  Completes,
};

/// Nothing for a symbol that is not MPI's, or that keeps or hands out pointers as unknown code may.
std::optional<Conduct> conductOf(llvm::StringRef Symbol);

/// The elements of a predefined datatype of floats or integers, or null.
llvm::Type *elementOf(const llvm::Value *Datatype);
/// Whether it is a predefined datatype of any kind.
bool isDatatype(const llvm::Value *V);
/// Whether it is a predefined operation other than the sum, the minimum and the maximum.
bool isUnsupportedOperation(const llvm::Value *Op);

} // namespace kinase::mpi

#endif
